from keras import ops

from .._engine.hyperparameters import Fraction, Scheduled, UnitInterval, invalid
from .._engine.optimizer import Optimizer
from .._engine.types import Shape, Slot, Step, Tensor, Tensors


class DampedSGD(Optimizer):
    """Torch's SGD, whose buffer holds gradients and not steps.

        b = g on the first update, then momentum·b + (1 − dampening)·g
        w −= lr·b

    Torch 7's annealing, `lr/(1 + k·decay)`, is Keras' `InverseTimeDecay` schedule.

    Args:
        momentum: The buffer's decay. At 0 there is no buffer and no dampening.
        dampening: `None` means `momentum`, or 0 with `nesterov`.
        nesterov: Step by `lr·(g + momentum·b)` instead. It needs momentum and no dampening.
    """

    learning_rate: Scheduled = 1e-3
    momentum: Fraction = 0.0
    dampening: UnitInterval | None = None
    nesterov: bool = False

    supports_lazy = True

    def check(self) -> None:
        if self.nesterov and not self.momentum:
            raise invalid("momentum", "above 0 with nesterov=True", self.momentum)
        if self.nesterov and self.dampening:
            raise invalid("dampening", "0 or None with nesterov=True", self.dampening)

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        return {"buffer": Slot()} if self.momentum else {}

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        if not self.momentum:
            return weight - step.learning_rate * gradient, {}
        default = 0.0 if self.nesterov else self.momentum
        dampening = default if self.dampening is None else self.dampening
        buffer = self.momentum * slots["buffer"] + (1 - dampening) * gradient
        buffer = ops.where(step.first, gradient, buffer)
        direction = gradient + self.momentum * buffer if self.nesterov else buffer
        return weight - step.learning_rate * direction, {"buffer": buffer}
