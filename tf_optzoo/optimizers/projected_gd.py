from keras import ops

from .._engine.hyperparameters import Scheduled, UnitInterval, invalid
from .._engine.optimizer import Optimizer
from .._engine.types import Shape, Slot, Step, Tensor, Tensors


class ProjectedGD(Optimizer):
    """Gradient descent inside a box, for optimizing inputs such as images.

        w = clamp(w − lr·(g + momentum·g_previous), lower, upper)

    Args:
        momentum: The weight of the last gradient. Earlier ones have none.
        lower: The lower bound of every element.
        upper: The upper bound.
    """

    learning_rate: Scheduled = 0.01
    momentum: UnitInterval = 0.5
    lower: float = 0.0
    upper: float = 1.0

    supports_lazy = True

    def check(self) -> None:
        if self.upper < self.lower:
            raise invalid("upper", f"at least lower={self.lower}", self.upper)

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        return {"previous_gradient": Slot()}

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        weight = weight - step.learning_rate * (
            gradient + self.momentum * slots["previous_gradient"]
        )
        clamped = ops.minimum(ops.maximum(weight, self.lower), self.upper)
        return clamped, {"previous_gradient": gradient}
