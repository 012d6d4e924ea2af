"""What the updates have measured since it was last read. It is no part of the saved state."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..types import Shape, Variable

# Sums over updates, for each variable; and the first call at which its gradient was not finite.
MEASURES = ("gradient", "change", "weight", "first_bad_call")
COUNTS = ("calls", "updates", "clipped", "skipped")


@dataclass(frozen=True)
class Report:
    """The measures of a run of updates, on the host.

    Attributes:
        gradient: For each variable's row, the sum of its gradient's squared norms, before clipping.
        change: Likewise for its steps.
        weight: Likewise for its weights.
        first_bad_call: The first call, from 1, whose gradient was not finite; or 0.
        calls: The number of calls of `apply`.
        updates: How many of those were due to update, skipped ones included.
        offers: The number of batches that a loss scaler got, or 0 if there is none.
    """

    gradient: np.ndarray
    change: np.ndarray
    weight: np.ndarray
    first_bad_call: np.ndarray
    calls: int
    updates: int
    clipped: int
    skipped: int
    offers: int

    @classmethod
    def of(cls, measures: Any, counts: Any, offers: Any) -> Self:
        """The report in the values of a `Tally`."""
        named: dict[str, Any] = dict(zip(MEASURES, np.array(measures, "float64").T, strict=True))
        named.update(zip(COUNTS, map(int, np.array(counts)), strict=True))
        return cls(**named, offers=int(np.array(offers)))

    def followed_by(self, later: Self) -> Self:
        sums = {name: value + getattr(later, name) for name, value in vars(self).items()}
        bad = np.where(later.first_bad_call, self.calls + later.first_bad_call, 0)
        sums["first_bad_call"] = np.where(self.first_bad_call, self.first_bad_call, bad)
        return type(self)(**sums)


@dataclass(frozen=True)
class Tally:
    """The variables in which a `Report` adds up."""

    measures: Variable
    counts: Variable
    offers: Variable

    @classmethod
    def for_rows(cls, rows: int, make: Callable[[str, Shape], Variable]) -> Self:
        measures = make("measures", (rows, len(MEASURES)))
        return cls(measures, make("counts", (len(COUNTS),)), make("offers", ()))

    def take(self) -> Report:
        """Return the report, and start the next."""
        report = Report.of(self.measures.numpy(), self.counts.numpy(), self.offers.numpy())
        self.clear()
        return report

    def clear(self) -> None:
        for variable in (self.measures, self.counts, self.offers):
            variable.assign(np.zeros(variable.shape, variable.dtype))
