import math

from keras import ops

from ..hyperparameters import Scheduled, ScheduledFraction, ScheduledPositive
from ..parts import Step, Tensor
from ._sign_agreement import SignAgreement


class PowerSign(SignAgreement):
    """SGD that scales a step up or down by whether the gradient agrees with its moving average.

    Try it in place of momentum SGD. Where the signs disagree, it still takes a small step.

        m = beta·m + (1 − beta)·g
        w −= lr·alpha^(sign_decay·sign(g)·sign(m))·g

    Here `w` is a weight, `g` is its gradient, and `lr` is the learning rate.

    Args:
        learning_rate: The size of the steps. Defaults to 0.01.
        beta: The decay of the moving average `m`. Defaults to 0.9.
        alpha: What a step is multiplied by where the signs agree, and divided by where they differ.
            Defaults to `math.e`.
        sign_decay: A schedule for the weight of the agreement, as in `AddSign`. Defaults to `None`,
            which means 1.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.PowerSign(0.01), loss="mse")

    References:
        - Bello et al., 2017, "Neural Optimizer Search with Reinforcement Learning",
          [arXiv 1709.07417](https://arxiv.org/abs/1709.07417).
        - [The implementation in TensorFlow 1](https://github.com/tensorflow/tensorflow/blob/24546cfe7e15b0228feaa8d9170a1cafa0717a0b/tensorflow/contrib/opt/python/training/powersign.py)
    """

    learning_rate: Scheduled = 0.01
    beta: ScheduledFraction = 0.9
    alpha: ScheduledPositive = math.e
    sign_decay: Scheduled | None = None

    def _scale(self, agreement: Tensor, step: Step) -> Tensor:
        return ops.exp(ops.log(step.alpha) * agreement)
