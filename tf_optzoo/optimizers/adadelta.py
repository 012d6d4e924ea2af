from ..hyperparameters import Scheduled, ScheduledUnitInterval
from ..parts import Optimizer, Shape, Slot, Step, Tensor, Tensors, average, root


class Adadelta(Optimizer):
    """Scales each step by the size of earlier ones, as a drop-in for Keras' `Adadelta`.

    Choose it when you cannot tune a learning rate, and pass `learning_rate=1.0`, which is the
    paper's algorithm. The default is that of Keras, and is far too small for most models.

        v = rho·v + (1 − rho)·g²
        d = g·√(a + epsilon)/√(v + epsilon)
        a = rho·a + (1 − rho)·d²
        w −= lr·d

    Here `w` is a weight, `g` is its gradient, and `lr` is the learning rate. The averages `v` and
    `a` start at zero.

    Args:
        learning_rate: A factor on each step. Defaults to 0.001.
        rho: The decay of both averages. Defaults to 0.95.
        epsilon: Sets the size of the first steps. Defaults to 1e-7.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.Adadelta(1.0), loss="mse")

    References:
        - Zeiler, 2012, "ADADELTA: An Adaptive Learning Rate Method",
          [arXiv 1212.5701](https://arxiv.org/abs/1212.5701).
        - [The implementation in Keras](https://github.com/keras-team/keras/blob/master/keras/src/optimizers/adadelta.py)
    """

    learning_rate: Scheduled = 1e-3
    rho: ScheduledUnitInterval = 0.95
    epsilon: Scheduled = 1e-7

    supports_lazy = True
    is_elementwise = True

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        return {
            "second_moment": Slot(nonnegative=True),
            "step_moment": Slot(nonnegative=True),
        }

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        second = average(slots["second_moment"], gradient * gradient, step.rho)
        earlier = root(slots["step_moment"], step.epsilon, "inside")
        delta = gradient * earlier / root(second, step.epsilon, "inside")
        new = {
            "second_moment": second,
            "step_moment": average(slots["step_moment"], delta * delta, step.rho),
        }
        return weight - step.learning_rate * delta, new
