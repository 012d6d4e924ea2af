from keras import ops

from ..hyperparameters import Scheduled, ScheduledFraction, ScheduledUnitInterval
from ..parts import Optimizer, Shape, Slot, Step, Tensor, Tensors, average, correction


class Adamax(Optimizer):
    """Adam that divides by the largest recent gradient, as a drop-in for Keras' `Adamax`.

    Its steps are never larger than about the learning rate, which suits rare, large gradients.

        m = beta_1·m + (1 − beta_1)·g
        u = max(beta_2·u, |g|)
        w −= lr·m/((1 − beta_1^t)·(u + epsilon))

    Here `w` is a weight, `g` is its gradient, `lr` is the learning rate, and `t` counts the updates
    from 1.

    Args:
        learning_rate: The size of the steps. Defaults to 0.001.
        beta_1: The decay of the momentum `m`. Defaults to 0.9.
        beta_2: The decay of the maximum `u`. Defaults to 0.999.
        epsilon: Keeps the denominator above zero. Defaults to 1e-7.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.Adamax(2e-3), loss="mse")

    References:
        - Kingma and Ba, 2014, "Adam: A Method for Stochastic Optimization",
          [arXiv 1412.6980](https://arxiv.org/abs/1412.6980).
        - [The implementation in Keras](https://github.com/keras-team/keras/blob/master/keras/src/optimizers/adamax.py)
    """

    learning_rate: Scheduled = 1e-3
    beta_1: ScheduledFraction = 0.9
    beta_2: ScheduledUnitInterval = 0.999
    epsilon: Scheduled = 1e-7

    supports_lazy = True
    is_elementwise = True

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        return {"momentum": Slot(), "largest": Slot(nonnegative=True)}

    def step_scalars(self, step: Step) -> Tensors:
        return {"size": step.learning_rate / correction(step.beta_1, step.count)}

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        momentum = average(slots["momentum"], gradient, step.beta_1)
        largest = ops.maximum(step.beta_2 * slots["largest"], ops.abs(gradient))
        change = step.size * momentum / (largest + step.epsilon)
        return weight - change, {"momentum": momentum, "largest": largest}
