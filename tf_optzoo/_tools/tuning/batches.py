"""Data as `fit` takes it, and the same batches of it for every run of `compare`.

A dataset that shuffles or augments has random state of its own, which no seed resets. So it is
read once for each seed, into temporary files, and every run replays those.
"""

import itertools
import pickle
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
from tqdm.auto import tqdm

from ..._engine.options.checks import shown

ENDLESS = -1  # What `cardinality()` gives for an infinite `tf.data.Dataset`.


@dataclass(frozen=True)
class Source:
    """Data as the user gave it.

    Attributes:
        name: The argument that held it.
        data: Arrays, a dataset, a function that makes either, or `None`.
        steps_name: The argument that sets the length of an epoch.
        steps: That length, or `None` for one pass over the data.
        epochs: The number of epochs that a run reads.
    """

    name: str
    data: Any
    steps_name: str
    steps: int | None
    epochs: int


@dataclass(frozen=True)
class Replay:
    """Data that every run reads alike, and the length of an epoch."""

    data: Any
    steps: int | None

    def open(self) -> Any:
        return self.data() if callable(self.data) else self.data


def are_arrays(data: Any) -> bool:
    return isinstance(data, tuple | list | dict) or hasattr(data, "shape")


def can_be_shuffled(data: Any) -> bool:
    """Whether `fit` takes `shuffle=True` for this data without a warning."""
    is_indexed = isinstance(data, keras.utils.PyDataset) and data.num_batches is not None
    return is_indexed or are_arrays(data)


def replayable(source: Source, folder: Path, progress: bool) -> Replay:
    """Record the source in `folder`, unless the global seeds already decide its batches."""
    data = source.data
    if data is None or callable(data) or are_arrays(data):
        return Replay(data, source.steps)
    if hasattr(data, "element_spec") and not hasattr(data, "cache"):
        warnings.warn(
            f"`{source.name}` is a distributed dataset, so its order may differ between runs. "
            "Pass the plain dataset, or a function that makes this one.",
            stacklevel=4,
        )
        return Replay(data, source.steps)

    def counted(batches: Iterable[Any]) -> Iterator[Any]:
        label = f"Recording {source.name}"
        return iter(tqdm(iter(batches), label, unit="batch", leave=False, disable=not progress))

    if hasattr(data, "cache"):
        recording = _whole_run(source).cache(str(folder / source.name))
        count = sum(1 for _ in counted(recording))
    else:
        recording = _Recording(counted(_batches(source)), folder / source.name)
        count = len(recording)
    if count < (source.steps or 1) * source.epochs:
        raise ValueError(
            f"`{source.name}` ran out after {count} batches, too few for {source.epochs} epochs."
        )
    return Replay(recording, count // source.epochs)


def _needs_steps(source: Source, what: str) -> ValueError:
    return ValueError(f"`{source.name}` is {what}, so `{source.steps_name}` must be given.")


def _whole_run(source: Source) -> Any:
    """All epochs of a `tf.data.Dataset`, one after another."""
    if source.steps:
        return source.data.repeat().take(source.steps * source.epochs)
    if source.data.cardinality() == ENDLESS:
        raise _needs_steps(source, "endless")
    return source.data.repeat(source.epochs)


def _batches(source: Source) -> Iterator[Any]:
    """All epochs of a `PyDataset`, a `DataLoader` or a generator, one after another."""
    data = source.data
    is_indexed = isinstance(data, keras.utils.PyDataset)
    if not (is_indexed or isinstance(data, Iterable)):
        raise TypeError(
            f"`{source.name}` must be a tuple of arrays, a dataset, or a function that makes one. "
            f"Received: {shown(data)}"
        )
    if not source.steps and isinstance(data, Iterator):
        raise _needs_steps(source, "a generator")
    if not source.steps and is_indexed and data.num_batches is None:
        raise _needs_steps(source, "endless")

    def passes() -> Iterator[Any]:
        for _ in itertools.count() if source.steps else range(source.epochs):
            batch = None
            for batch in _one_pass(data) if is_indexed else data:
                yield batch
            if batch is None:
                return

    return itertools.islice(passes(), source.steps and source.steps * source.epochs)


def _one_pass(dataset: keras.utils.PyDataset) -> Iterator[Any]:
    """The batches in a random order, as `fit` reads them."""
    dataset.on_epoch_begin()
    size = dataset.num_batches
    order = itertools.count() if size is None else np.random.permutation(size).tolist()
    yield from map(dataset.__getitem__, order)
    dataset.on_epoch_end()


class _Recording(keras.utils.PyDataset):
    def __init__(self, batches: Iterable[Any], path: Path) -> None:
        super().__init__()
        self._path, self._offsets = path, []
        with path.open("wb") as file:
            for batch in batches:
                self._offsets.append(file.tell())
                pickle.dump(keras.tree.map_structure(_on_host, batch), file)

    def __len__(self) -> int:
        return len(self._offsets)

    def __getitem__(self, index: int) -> Any:
        with self._path.open("rb") as file:
            file.seek(self._offsets[index])
            return pickle.load(file)


def _on_host(leaf: Any) -> Any:
    # A `DataLoader`'s tensors, which only the PyTorch backend would take from a `PyDataset`.
    return leaf.cpu().numpy() if hasattr(leaf, "detach") else leaf
