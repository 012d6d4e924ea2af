"""Saved state as it arrives: in our format, as the list of a Keras optimizer, or in a checkpoint.

Each kind presents itself in our format, so that loading has one path.
"""

import functools
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import keras
import numpy as np

from ..keras_private import name_in_file, path_in_file
from ..state.ledger import Ledger
from ..types import RestoreDeferred, Shape, Variable, within
from . import keras_state
from .format import Layout, Misfit, Owner, from_array, saved_keys
from .matching import Match

_UNDER_SCALER = "/inner_optimizer"


class Under(Mapping[str, np.ndarray]):
    """A store's arrays under a prefix. Each is read or written when its turn comes, not kept."""

    def __init__(self, store: Any, prefix: str = "") -> None:
        self._store, self._prefix = store, prefix

    @functools.cached_property
    def _keys(self) -> dict[str, None]:
        return within(self._prefix, dict.fromkeys(self._store.keys()))

    def __getitem__(self, key: str) -> np.ndarray:
        if key not in self._keys:
            raise KeyError(key)
        return np.array(self._store[self._prefix + key])

    def __setitem__(self, key: str, value: np.ndarray) -> None:
        self._store[self._prefix + key] = value

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)


@dataclass(frozen=True)
class Source:
    """What a file holds for one of our optimizers.

    Attributes:
        with_model: Whether the model's weights were loaded from the same file just before.
        must_fit: Whether state that does not fit is an error, and not skipped with a warning.
    """

    arrays: Mapping[str, np.ndarray]
    _: KW_ONLY
    with_model: bool = False
    must_fit: bool = False

    def algorithm(self, presumed: str) -> str:
        return Layout.decode(self.arrays).algorithm or presumed

    def has_slots(self) -> bool:
        return Layout.decode(self.arrays).built

    def has_rate(self) -> bool:
        """Whether the saved learning rate was a number."""
        return "learning_rate" in self.arrays

    def in_our_format(self, owner: Owner, ledger: Ledger) -> "Source":
        return self

    def kept(self, prefix: str = "") -> Self:
        """The part whose keys start so, in memory, where it outlives the file."""
        return replace(
            self, arrays={k: self.arrays[k] for k in self.arrays if k.startswith(prefix)}
        )

    def of_inner(self, place: int) -> "Source | None":
        arrays = Under(self.arrays, f"inner.{place}.")
        return Source(arrays, with_model=self.with_model) if arrays else None

    def check(self, ledger: Ledger, layout: Layout, match: Match) -> None:
        """Raise `Misfit` unless all that was matched can be read."""
        keys = [f"state.{name}" for name in match.state.values()]
        for position in match.positions.values():
            item = layout.variables[position]
            keys += [key for n in item.slots for key in saved_keys(position, n, item.code(n))]
        for key in (key for key in keys if key not in self.arrays):
            raise Misfit(f"{key} is missing from it")

    def read(self, key: str, shape: Shape, dtype: str) -> np.ndarray:
        return from_array(self.arrays[key], dtype)

    def fill(self, key: str, variable: Variable) -> None:
        if key in self.arrays:
            variable.assign(from_array(self.arrays[key], variable.dtype))


@dataclass(frozen=True)
class KerasList(Source):
    """The state of one of Keras' own optimizers, with its name if that is known."""

    writer: str = ""

    def algorithm(self, presumed: str) -> str:
        if (named := keras_state.algorithm_named(self.writer)) is None:
            warnings.warn(
                f"The saved state does not say which of Keras' optimizers wrote it. If it fits, "
                f"it is taken as that of {presumed}. Call `optimizer.reset()` if that is wrong.",
                stacklevel=2,
            )
        return named or presumed

    def has_slots(self) -> bool:
        return "2" in self.arrays

    def has_rate(self) -> bool:
        return "1" in self.arrays and not self.arrays["1"].shape

    def in_our_format(self, owner: Owner, ledger: Ledger) -> Source:
        values = [self.arrays[str(i)] for i in range(len(self.arrays)) if str(i) in self.arrays]
        arrays = keras_state.translate(values, owner, ledger)
        return Source(arrays, with_model=self.with_model)


@dataclass(frozen=True)
class Checkpoint(Source):
    """The header of a `tf.train.Checkpoint`. TensorFlow restores each variable by its own key.

    It holds back the values of variables that do not exist yet, until `restore_deferred` asks.
    """

    restore_deferred: RestoreDeferred
    variables: Callable[[], Mapping[str, Variable]]
    _: KW_ONLY
    must_fit: bool = True  # TensorFlow cannot be told to leave the slots out.

    def check(self, ledger: Ledger, layout: Layout, match: Match) -> None:
        own = ledger.positions()
        if any(own[entry] != position for entry, position in match.positions.items()):
            raise Misfit("other layers were trainable when it was saved")
        if any(name in layout.state and match.state.get(name) != name for name in ledger.state):
            raise Misfit("its clippers that keep state were in other places")

    def read(self, key: str, shape: Shape, dtype: str) -> np.ndarray:
        # TensorFlow has either filled the variable with this key already, or holds the value back.
        kept = self.variables().get(key)
        start = kept.numpy() if kept is not None and kept.shape == shape else np.zeros(shape, dtype)
        holder = keras.Variable(start, dtype=dtype, trainable=False)
        self.fill(key, holder)
        return holder.numpy()

    def fill(self, key: str, variable: Variable) -> None:
        self.restore_deferred(key, variable)


def read_store(store: Any) -> Source:
    """Read an optimizer's place in a weights file, with or without a loss scaler around it.

    `compile` adds the scaler by the global dtype policy, which may differ from save to load.
    """
    path = path_in_file(store)
    if path and "layout" not in store.keys():  # noqa: SIM118
        outer = path.removesuffix(_UNDER_SCALER)
        store = store.get(outer + _UNDER_SCALER)
        store = store if len(store.keys()) else store.get(outer)
    arrays = Under(store)
    if "layout" in arrays:
        return Source(arrays, with_model=bool(path))
    return KerasList(arrays, name_in_file(store), with_model=bool(path))
