from ..parts import Step, Tensor
from ._sign_agreement import SignAgreement


class AddSign(SignAgreement):
    """SGD that takes larger steps where the gradient's sign agrees with its moving average.

    It was found by an automatic search on image classifiers. Try it in place of momentum SGD.

        m = beta·m + (1 − beta)·g
        w −= lr·(alpha + sign_decay·sign(g)·sign(m))·g

    Here `w` is a weight, `g` is its gradient, and `lr` is the learning rate.

    Args:
        learning_rate: The size of the steps. Defaults to 0.01.
        beta: The decay of the moving average `m`. Defaults to 0.9.
        alpha: The factor on the gradient before the agreement is added. Defaults to 1.
        sign_decay: A schedule for the weight of the agreement. For the paper's linear, cosine and
            restart decays, pass a Keras schedule that starts at 1. Defaults to `None`, which means
            1.

    Example:
        >>> sign_decay = keras.optimizers.schedules.CosineDecay(1.0, decay_steps=10_000)
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.AddSign(0.01, sign_decay=sign_decay), loss="mse")

    References:
        - Bello et al., 2017, "Neural Optimizer Search with Reinforcement Learning",
          [arXiv 1709.07417](https://arxiv.org/abs/1709.07417).
        - [The implementation in TensorFlow 1](https://github.com/tensorflow/tensorflow/blob/01fc22e646ae65d1c6c943911d1592df8f91f7a1/tensorflow/contrib/opt/python/training/addsign.py)
    """

    def _scale(self, agreement: Tensor, step: Step) -> Tensor:
        return step.alpha + agreement
