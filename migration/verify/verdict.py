"""What a comparison can conclude."""

from dataclasses import dataclass
from enum import IntEnum


class NothingComparedError(Exception):
    """The recordings allow no verdict. The message says why."""


class Status(IntEnum):
    SAME = 0
    DIFFERENT = 1
    NOT_COMPARED = 2
    INCONCLUSIVE = 3


@dataclass(frozen=True)
class Difference:
    lines: tuple[str, ...]
    size: float | None = None  # relative; None for one of a kind that rounding cannot cause
    is_doubtful: bool = False  # a perturbed run moves as far, yet that is too far to pass


@dataclass(frozen=True)
class Verdict:
    status: Status
    lines: tuple[str, ...]
    size: float | None = None  # of the difference

    @property
    def is_same(self) -> bool:
        return self.status == Status.SAME


def sides(port: str, original: str) -> tuple[str, ...]:
    """Name the lines of the two programs that a difference comes from."""
    places = {"port": port, "original": original}
    return tuple(f"  {side}: {place}" for side, place in places.items() if place)
