"""With `shard_state`, which replica keeps the state of which rows of each variable."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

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
    def size(self) -> int:
        """The bytes of that state."""
        shape = tuple(self.variable.shape)
        parts = self.storage.parts(self.slots, shape, compute_dtype(self.variable)).values()
        return sum(math.prod(p.slot.shape_for(shape)) * np.dtype(p.dtype).itemsize for p in parts)


def place(newcomers: Sequence[Newcomer], held: list[int]) -> dict[Newcomer, Shares]:
    """Split large variables evenly if they may be, and give each other to the lightest replica.

    `held` has each replica's bytes so far, and is kept up to date.
    """
    count, shares = len(held), {}
    fair = (sum(held) + sum(new.size for new in newcomers)) / count
    for new in sorted(newcomers, key=lambda new: -new.size):
        rows, lightest = (*new.variable.shape, 1)[0], held.index(min(held))
        if new.storage.sharding == "rows" and new.size > _SMALL_PART * fair:
            own = [range(rows * i // count, rows * (i + 1) // count) for i in range(count)]
        else:
            own = [range(rows * (i == lightest)) for i in range(count)]
        shares[new] = tuple(own)
        for replica, share in enumerate(own):
            held[replica] += new.size * len(share) // rows
    return shares
