"""The variables that an optimizer knows, and the state that it keeps for them."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field

import keras
import numpy as np

from .groups import Settings
from .types import Shape, Slot, Variable


def compute_dtype(variable: Variable) -> str:
    """Slots and arithmetic are float32 at least: 0.999 rounds to 1 in bfloat16."""
    return "float64" if keras.backend.standardize_dtype(variable.dtype) == "float64" else "float32"


@dataclass(eq=False)
class Entry:
    """One model variable."""

    variable: Variable
    row: int  # Its place in the progress vectors, which never changes.
    settings: Settings
    declared: dict[str, Slot] = field(default_factory=dict)
    slots: dict[str, Variable] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.shape: Shape = tuple(self.variable.shape)
        self.dtype = compute_dtype(self.variable)
        self.frozen = self.settings.lr_multiplier == 0
        # Float8 layers smuggle a new scale through the gradient.
        self.overwritten = bool(getattr(self.variable, "overwrite_with_gradient", False))


class Ledger:
    """Entries by variable, in the model's order, with counters and whole-model state.

    Progress is one integer a variable for each of a few names: `joined_at` (the updates made
    before it joined), `started` (whether it has had a gradient) and, under accumulation, `pending`.
    Variables that join together share a cohort of such vectors. No vector is ever replaced, so
    functions traced before a later cohort joined stay right.
    """

    def __init__(self) -> None:
        self.by_key: dict[Hashable, Entry] = {}
        self.in_model_order: list[Entry] = []
        self.cohorts: list[dict[str, Variable]] = []
        self.declared: dict[str, Slot] = {}
        self.state: dict[str, Variable] = {}
        self.counters: dict[str, Variable] = {}

    @property
    def entries(self) -> Iterable[Entry]:
        """In the order of their rows."""
        return self.by_key.values()

    @property
    def dtype(self) -> str:
        return max((entry.dtype for entry in self.entries), default="float32")

    def by_position(self) -> list[Entry]:
        """The order of saved state: a reloaded model's `trainable_variables`, then the rest."""
        return sorted(self.in_model_order, key=lambda entry: not entry.variable.trainable)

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

    def progress_variables(self) -> dict[str, Variable]:
        return {
            f"{name}.{i}": variable
            for i, cohort in enumerate(self.cohorts)
            for name, variable in cohort.items()
        }

    def read_progress(self, name: str) -> np.ndarray:
        return np.concatenate([np.zeros(0, int), *(c[name].numpy() for c in self.cohorts)])

    def write_progress(self, name: str, values: np.ndarray) -> None:
        start = 0
        for cohort in self.cohorts:
            end = start + cohort[name].shape[0]
            cohort[name].assign(values[start:end])
            start = end
