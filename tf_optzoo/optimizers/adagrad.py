from dataclasses import KW_ONLY

from .._engine.hyperparameters import EpsilonMode, NonNegative, Scheduled
from .._engine.optimizer import Optimizer
from .._engine.types import Shape, Slot, Step, Tensor, Tensors
from ._parts import root


class Adagrad(Optimizer):
    """Adagrad, with the arguments and numbers of Keras' `Adagrad`.

        v += g²
        w −= lr·g/√(v + ε)

    Args:
        initial_accumulator_value: Where `v` starts.
        epsilon_mode: `"outside"` divides by `√v + ε`, as PyTorch does.

    Reference: Duchi, Hazan and Singer, JMLR 2011.
    """

    learning_rate: Scheduled = 1e-3
    initial_accumulator_value: NonNegative = 0.1
    epsilon: NonNegative = 1e-7
    _: KW_ONLY
    epsilon_mode: EpsilonMode = "inside"

    supports_lazy = True

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        return {"sum_of_squares": Slot(self.initial_accumulator_value)}

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        total = slots["sum_of_squares"] + gradient * gradient
        change = step.learning_rate * gradient / root(total, self.epsilon, self.epsilon_mode)
        return weight - change, {"sum_of_squares": total}
