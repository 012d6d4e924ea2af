from keras import ops

from ..hyperparameters import Scheduled, ScheduledUnitInterval, invalid, is_on
from ..parts import Optimizer, Shape, Slot, Step, Tensor, Tensors, average


class Lion(Optimizer):
    """Steps by the sign of the momentum, as a drop-in for Keras' `Lion`.

    Choose it to halve Adam's state. Every weight moves by the whole learning rate, so give it a
    learning rate 3 to 10 times smaller than AdamW's, and a weight decay as many times larger.

        w −= lr·sign(beta_1·m + (1 − beta_1)·g)
        m = beta_2·m + (1 − beta_2)·g

    Here `w` is a weight, `g` is its gradient, and `lr` is the learning rate.

    Args:
        learning_rate: The size of each step. Defaults to 0.001.
        beta_1: The momentum's share in the direction. Defaults to 0.9.
        beta_2: The decay of the momentum `m`. Defaults to 0.99.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.Lion(1e-4, weight_decay=0.1), loss="mse")

    References:
        - Chen et al., 2023, "Symbolic Discovery of Optimization Algorithms",
          [arXiv 2302.06675](https://arxiv.org/abs/2302.06675).
        - [The implementation in Keras](https://github.com/keras-team/keras/blob/master/keras/src/optimizers/lion.py)
    """

    learning_rate: Scheduled = 1e-3
    beta_1: ScheduledUnitInterval = 0.9
    beta_2: ScheduledUnitInterval = 0.99

    supports_lazy = True
    is_elementwise = True

    def check(self) -> None:
        if not is_on(self.beta_1):
            raise invalid("beta_1", "in the [0, 1] range, and above 0", self.beta_1)

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        return {"momentum": Slot()}

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        direction = ops.sign(average(slots["momentum"], gradient, step.beta_1))
        momentum = average(slots["momentum"], gradient, step.beta_2)
        return weight - step.learning_rate * direction, {"momentum": momentum}
