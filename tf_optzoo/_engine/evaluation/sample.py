"""A few training batches, from which batch normalization's statistics are measured."""

import contextlib
import itertools
import math
import random
import types
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import keras
import numpy as np
from keras.src.trainers.data_adapters import get_data_adapter
from keras.src.trainers.data_adapters.array_slicing import can_slice_array, train_validation_split

from ..backends.processes import processes_of

# A forward pass is about a third of a step, so a tenth of the batches costs 3% of an epoch.
_SHARE_OF_AN_EPOCH = 0.1
_FEWEST_EXAMPLES, _MOST_EXAMPLES, _MOST_BYTES = 256, 2048, 1 << 28


@contextlib.contextmanager
def with_own_draws(model: keras.Model) -> Iterator[None]:
    """A block whose random numbers are always the same, and do not change those of training."""
    framework = processes_of(model)
    of_python, of_numpy, of_framework = (
        random.getstate(),
        np.random.get_state(),
        framework.random_state(),
    )
    random.seed(0)
    np.random.seed(0)
    try:
        yield
    finally:
        random.setstate(of_python)
        np.random.set_state(of_numpy)
        framework.set_random_state(of_framework)


def examples_in(batch: Any) -> int:
    return int(next(x for x in keras.tree.flatten(batch) if x is not None).shape[0])


def _bytes_in(batch: Any) -> int:
    shapes = (x.shape for x in keras.tree.flatten(batch) if x is not None)
    return sum(4 * math.prod(size or 1 for size in shape) for shape in shapes)


def _kept(x: Any) -> Any:
    """A copy, since a loader may fill one array again and again."""
    if x is None or keras.ops.is_tensor(x):
        return x
    if hasattr(x, "toarray"):
        return x.toarray()
    array = np.array(x)
    return array.astype(keras.config.floatx()) if array.dtype == "float64" else array


class Sample:
    """The batches. Those of a `fit` are read when they are first needed."""

    def __init__(self) -> None:
        self._batches: list[Any] = []
        self._unread: Iterable[Any] | None = None
        self._wanted = 0.0

    def batches(self, model: keras.Model) -> list[Any]:
        if self._unread is not None:
            source, self._unread = self._unread, None
            with with_own_draws(model):
                for batch in source:
                    self._add(batch)
                    if self._is_enough(self._batches):
                        break
        return self._batches

    def add_latest(self, batch: Any) -> None:
        """Keep the last few batches of `train_on_batch`."""
        self._unread, self._wanted = None, 0
        self._add(batch)
        while self._is_enough(self._batches[1:]):
            del self._batches[0]

    def draw_from(self, model: keras.Model, fit: Mapping[str, Any]) -> Any:
        """Take the training data among these arguments of `fit`, and return the `x` to pass on."""
        x, self._batches = fit["x"], []
        if isinstance(x, types.GeneratorType):
            self._unread, steps, x = None, None, self._tapped(x)
        elif all(map(can_slice_array, keras.tree.flatten(x))):
            self._unread, steps = self._of_arrays(fit), None
        elif isinstance(x, keras.utils.PyDataset):
            steps = x.num_batches
            order = (
                np.random.default_rng(0).permutation(steps).tolist() if steps else itertools.count()
            )
            self._unread = map(x.__getitem__, order)
        else:
            self._unread, steps = _of_loader(model, x), None
            with contextlib.suppress(TypeError):  # Its length is not known.
                steps = len(x)
        self._wanted = _SHARE_OF_AN_EPOCH * (fit["steps_per_epoch"] or steps or 0)
        return x

    def stop_reading(self) -> None:
        """Let go of the data of a `fit` that needed none of it."""
        self._unread = None

    def _add(self, batch: Any) -> None:
        parts = keras.utils.unpack_x_y_sample_weight(batch)
        self._batches.append(keras.tree.map_structure(_kept, tuple(parts)))

    def _is_enough(self, batches: list[Any]) -> bool:
        examples = sum(map(examples_in, batches))
        is_fair = examples >= _FEWEST_EXAMPLES and len(batches) >= self._wanted
        return is_fair or examples >= _MOST_EXAMPLES or sum(map(_bytes_in, batches)) >= _MOST_BYTES

    def _tapped(self, generator: Iterator[Any]) -> Iterator[Any]:
        is_enough = False
        for batch in generator:
            if not is_enough:
                self._add(batch)
                is_enough = self._is_enough(self._batches)
            yield batch

    def _of_arrays(self, fit: Mapping[str, Any]) -> Iterator[Any]:
        arrays = fit["x"], fit["y"], fit["sample_weight"]
        if fit["validation_split"] and fit["validation_data"] is None:
            arrays, _ = train_validation_split(arrays, fit["validation_split"])
        adapter = get_data_adapter(*arrays, fit["batch_size"], shuffle=True)
        self._wanted = self._wanted or _SHARE_OF_AN_EPOCH * adapter.num_batches
        yield from adapter.get_numpy_iterator()


def _of_loader(model: keras.Model, loader: Any) -> Iterator[Any]:
    is_of_tensorflow = type(loader).__module__.startswith("tensorflow")
    if is_of_tensorflow and keras.backend.backend() == "tensorflow":
        local = model.distribute_strategy.experimental_local_results
        yield from (local(batch)[0] for batch in loader)
    else:
        yield from get_data_adapter(loader).get_numpy_iterator()
