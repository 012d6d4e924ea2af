"""Standing evaluation weights in for the trained ones, and back."""

import zlib
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from keras import ops

from .ledger import Entry
from .state import Arrays
from .types import Tensor, Variable


class _Held(NamedTuple):
    weight: np.ndarray
    checksum: int  # Of the evaluation weight that replaced it.


def _read(entry: Entry) -> np.ndarray:
    return np.array(entry.variable.numpy(), entry.dtype)


def _checksum(entry: Entry) -> int:
    return zlib.crc32(_read(entry).tobytes())


def read(variable: Variable, dtype: str) -> Tensor:
    return ops.cast(ops.stop_gradient(ops.convert_to_tensor(variable)), dtype)


def assign(variable: Variable, value: Tensor) -> None:
    # JAX's `fit` donates each variable's array, so no two may share one.
    variable.assign(ops.copy(ops.cast(ops.convert_to_tensor(value), variable.dtype)))


class HeldWeights:
    """Training weights, kept on the host while evaluation weights are in the model."""

    def __init__(self) -> None:
        self._held: dict[Entry, _Held] = {}

    def current(self) -> set[Entry]:
        """The entries that still have their evaluation weight in the model.

        One that was since trained or assigned has a new training weight, so the held one goes.
        """
        self._held = {e: held for e, held in self._held.items() if _checksum(e) == held.checksum}
        return set(self._held)

    def replace(self, entry: Entry, evaluation_weight: Tensor) -> None:
        weight = _read(entry)
        assign(entry.variable, evaluation_weight)
        self._held[entry] = _Held(weight, _checksum(entry))

    def restore(self, keep: set[Entry]) -> None:
        for entry in set(self._held) - keep:
            assign(entry.variable, ops.convert_to_tensor(self._held.pop(entry).weight, entry.dtype))

    def save(self, positions: Mapping[Entry, int]) -> Arrays:
        arrays = {}
        for entry in self.current():
            arrays[f"held.{positions[entry]}"] = self._held[entry].weight
            arrays[f"held.{positions[entry]}.checksum"] = np.array(self._held[entry].checksum)
        return arrays

    def load(self, positions: Mapping[Entry, int], arrays: Arrays) -> None:
        self._held = {
            entry: _Held(arrays[f"held.{i}"], int(arrays[f"held.{i}.checksum"]))
            for entry, i in positions.items()
            if f"held.{i}" in arrays
        }
