from keras import ops

from .._engine.hyperparameters import Fraction, NonNegative, Scheduled
from .._engine.optimizer import Optimizer
from .._engine.types import Shape, Slot, Step, Tensor, Tensors
from ._parts import average


class SignAgreement(Optimizer):
    """Scales each gradient by whether its sign agrees with that of its moving average."""

    learning_rate: Scheduled = 0.01
    beta: Fraction = 0.9
    alpha: NonNegative = 1.0
    sign_decay: Scheduled | None = None

    supports_lazy = True

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        return {"momentum": Slot()}

    def _scale(self, agreement: Tensor) -> Tensor:
        raise NotImplementedError

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        momentum = average(slots["momentum"], gradient, self.beta)
        agreement = ops.sign(gradient) * ops.sign(momentum)
        if self.sign_decay is not None:
            agreement = step.sign_decay * agreement
        change = step.learning_rate * self._scale(agreement) * gradient
        return weight - change, {"momentum": momentum}
