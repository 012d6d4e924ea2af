"""LoRA's factors, which Keras merges into their kernels on saving, and loads as zeros."""

import itertools
import re
from collections.abc import Iterable

import keras
import numpy as np

from ..backends.active import Backend
from ..options.selection import path_of
from ..state.ledger import Entry


def is_factor(path: str) -> bool:
    return path.rpartition("/")[2].startswith("lora_")


def revive(entries: Iterable[Entry]) -> list[Entry]:
    """Start again each pair that is all zeros, which would never get a gradient, and return those.

    The first factor is drawn as Keras draws it. The second stays zero, so no output changes.
    """
    factors, revived = (entry for entry in entries if is_factor(path_of(entry.variable))), []
    for place, (first, second) in enumerate(itertools.pairwise(factors)):
        is_pair = re.sub(r"_a$", "_b", path_of(first.variable)) == path_of(second.variable)
        if is_pair and not any(np.any(entry.variable.numpy()) for entry in (second, first)):
            drawn = keras.initializers.HeUniform(seed=place)(first.shape, first.variable.dtype)
            Backend.assign_everywhere(first.variable, drawn)
            revived += [first, second]
    return revived
