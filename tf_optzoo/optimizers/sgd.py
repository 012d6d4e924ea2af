from .._engine.hyperparameters import Scheduled, UnitInterval
from .._engine.optimizer import Optimizer
from .._engine.types import Shape, Slot, Step, Tensor, Tensors


class SGD(Optimizer):
    """Gradient descent with momentum, with the arguments and numbers of Keras' `SGD`.

        u = momentum·u − lr·g
        w += u

    Args:
        momentum: The velocity's decay. At 0 there is no state.
        nesterov: Step by `momentum·u − lr·g` instead.
    """

    learning_rate: Scheduled = 0.01
    momentum: UnitInterval = 0.0
    nesterov: bool = False

    supports_lazy = True

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        return {"velocity": Slot()} if self.momentum else {}

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        descent = step.learning_rate * gradient
        if not self.momentum:
            return weight - descent, {}
        velocity = self.momentum * slots["velocity"] - descent
        change = self.momentum * velocity - descent if self.nesterov else velocity
        return weight + change, {"velocity": velocity}


class Momentum(SGD):
    """`SGD` with a momentum of 0.9."""

    learning_rate: Scheduled = 0.01
    momentum: UnitInterval = 0.9
    nesterov: bool = False
