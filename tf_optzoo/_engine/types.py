"""The small vocabulary that rules and the engine share."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, Protocol, TypeAlias

# Each backend has its own classes for these.
Tensor: TypeAlias = Any
Variable: TypeAlias = Any

Shape: TypeAlias = tuple[int, ...]
Tensors: TypeAlias = dict[str, Tensor]


@dataclass(frozen=True)
class Slot:
    """Declares one piece of state.

    Args:
        initial: The value that fills it at the start.
        shape: Its shape. `None` is the weight's shape, or a scalar for whole-model state.
    """

    initial: float = 0.0
    shape: Shape | None = None


class Step(SimpleNamespace):
    """The scalars of one update, as one variable sees them.

    Attributes:
        learning_rate: The rate, times the group's multiplier.
        weight_decay: The variable's decay, or zero.
        count: The update's number, from 1, since the variable joined the optimizer.
        first: Whether this is the variable's first gradient.
        iteration: The update's number, from 1, as an integer. Only in `step_scalars`.
        state: The whole-model state: the old one, but the new one in `update`.
        previous_state: In `update`, the scalars of the old state.
        layer_adaptation: The group's switch, a Python bool. Only in `measure` and `update`.

    Each `Scheduled` hyperparameter's current value is an attribute too, and so is whatever
    `step_scalars` returns.
    """


class Ref(Protocol):
    """A variable as a kernel sees it."""

    def read(self) -> Tensor: ...

    def write(self, value: Tensor) -> None: ...


Refs: TypeAlias = dict[str, Ref]
