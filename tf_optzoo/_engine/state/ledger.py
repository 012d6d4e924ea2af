"""The variables that an optimizer knows, and the state that it keeps for them."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from keras import ops

from ..backends.active import Backend
from ..options.groups import Settings
from ..types import Shape, Shares, Slot, Tensor, Variable, within
from .codes import REMAINDER
from .progress import Progress
from .storage import Storage

# Slots that the engine keeps for its options. A rule never sees them.
ENGINE_SLOTS = ("accumulator", "accumulated_rows", "moving_average", REMAINDER)


def is_overwritten(variable: Variable) -> bool:
    """Float8 layers smuggle a new scale through the gradient."""
    return bool(getattr(variable, "overwrite_with_gradient", False))


def prefix_of(owner: Literal["rule"] | int) -> str:
    """What starts the names of the rule's whole-model state, or of the clipper's at a stage."""
    return "rule_" if owner == "rule" else f"clip_{owner}_"


@dataclass(frozen=True, eq=False)
class Entry:
    """One model variable.

    Attributes:
        slots: Its state by slot name, in full precision.
        stored: The variables that hold that state, which are what kernels work on.
    """

    variable: Variable
    row: int  # Its place in the progress vectors, which never changes.
    shape: Shape
    dtype: str  # Of its slots and its arithmetic.
    settings: Settings
    declared: dict[str, Slot]
    slots: dict[str, Variable]
    storage: Storage
    stored: dict[str, Variable]
    shares: Shares

    @property
    def frozen(self) -> bool:
        return self.settings.lr_multiplier == 0

    @property
    def overwritten(self) -> bool:
        return is_overwritten(self.variable)

    @property
    def is_here(self) -> bool:
        """Whether this replica updates any of the variable."""
        return not self.shares or bool(self.shares[Backend.replica_index()])

    @property
    def rows_here(self) -> range | None:
        """This replica's rows, if the variable is split."""
        return self.shares[Backend.replica_index()] if sum(map(bool, self.shares)) > 1 else None


class Ledger:
    """Entries by variable and in the model's order, with counters and whole-model state."""

    def __init__(self) -> None:
        self.by_key: dict[Hashable, Entry] = {}
        self.in_model_order: list[Entry] = []
        self.progress = Progress()
        self.declared: dict[str, Slot] = {}
        self.state: dict[str, Variable] = {}
        self.counters: dict[str, Variable] = {}
        self.dtype = "float32"  # The widest of the entries'.

    @property
    def entries(self) -> Iterable[Entry]:
        """In the order of their rows."""
        return self.by_key.values()

    def state_of(self, owner: Literal["rule"] | int) -> dict[str, Variable]:
        return within(prefix_of(owner), self.state)

    def started_entries(self) -> list[Entry]:
        """Those that have state, and have had a gradient."""
        started = self.progress.read("started")
        return [entry for entry in self.entries if started[entry.row] and entry.slots]

    def by_position(self) -> list[Entry]:
        """The order of saved state: a reloaded model's `trainable_variables`, then the rest."""
        return sorted(self.in_model_order, key=lambda entry: not entry.variable.trainable)

    def positions(self) -> dict[Entry, int]:
        return {entry: position for position, entry in enumerate(self.by_position())}

    def position_tensors(self) -> dict[Entry, Tensor]:
        """These keep the variables' rounding errors apart, and are the same in a resumed run."""
        return dict(zip(self.by_position(), ops.unstack(ops.arange(len(self.by_key))), strict=True))

    def trained(self) -> list[Variable]:
        """The variables that a reloaded model would build the optimizer on."""
        return [entry.variable for entry in self.in_model_order if entry.variable.trainable]

    def merge_order(self, given: Sequence[Entry]) -> None:
        """Put each new entry of `given` before the known one that follows it there."""
        known = set(self.in_model_order)
        before: dict[Entry, list[Entry]] = {}
        waiting: list[Entry] = []
        for entry in given:
            if entry in known:
                before[entry], waiting = waiting, []
            else:
                waiting.append(entry)
        merged = [e for old in self.in_model_order for e in (*before.get(old, ()), old)]
        self.in_model_order = merged + waiting
