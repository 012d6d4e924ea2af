"""With `shard_state`, which replica keeps the state of which rows of each variable."""

import functools
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..backends.active import Backend
from ..options.groups import Settings
from ..types import Shares, Slot, Variable, compute_dtype
from .storage import Storage

# A variable with less than this part of a replica's fair load is not worth splitting.
_SMALL_PART = 1 / 8


@dataclass(frozen=True, eq=False)
class Newcomer:
    """A variable that has no entry yet, and the state that it is to get."""

    variable: Variable
    settings: Settings
    slots: Mapping[str, Slot]
    storage: Storage

    @property
    def rows(self) -> int:
        return (*self.variable.shape, 1)[0]

    @functools.cached_property
    def size(self) -> int:
        """The bytes of that state."""
        shape = Backend.shape_of(self.variable)
        parts = self.storage.parts(self.slots, shape, compute_dtype(self.variable)).values()
        return sum(math.prod(p.slot.shape_for(shape)) * np.dtype(p.dtype).itemsize for p in parts)


def place(newcomers: Sequence[Newcomer], held: list[int]) -> dict[Newcomer, Shares]:
    """Give each variable to the lightest replica, and level the loads with rows of the large ones.

    `held` has each replica's bytes so far, and is kept up to date.
    """
    small = _SMALL_PART * (sum(held) + sum(new.size for new in newcomers)) / len(held)
    split = [new for new in newcomers if new.storage.sharding == "rows" and new.size > small]
    whole = [new for new in newcomers if new not in split]
    waiting, shares = sum(new.size for new in split), {}
    # The finest pieces come last, and make up for the others.
    whole.sort(key=lambda new: -new.size)
    split.sort(key=lambda new: -new.size / new.rows)
    for new in whole + split:
        if new in split:
            room, waiting = _room(held, waiting), waiting - new.size
        else:
            room = np.arange(len(held)) == np.argmin(held)
        edges = np.rint(new.rows * np.cumsum([0, *room]) / room.sum()).astype(int).tolist()
        shares[new] = tuple(itertools.starmap(range, itertools.pairwise(edges)))
        for replica, share in enumerate(shares[new]):
            held[replica] += new.size * len(share) // new.rows
    return shares


def _room(held: Sequence[int], size: int) -> np.ndarray:
    """How many of `size` more bytes each replica must take, for the loads to be most even."""
    level = np.min((size + np.cumsum(sorted(held))) / np.arange(1, len(held) + 1))
    return np.maximum(level - np.array(held), 0)
