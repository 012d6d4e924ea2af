"""The number of batches that `fit` will train on."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import keras
from tqdm.auto import tqdm

from ..._engine.options import checks as check
from ..tuning.batches import ENDLESS, are_arrays

_FIT_BATCH_SIZE = 32


def count_steps(
    x: Any, epochs: int = 1, batch_size: int | None = None, validation_split: float = 0.0
) -> int:
    """Return the number of batches that `fit` trains on, given the same arguments.

    With `steps_per_epoch`, the number is just `epochs * steps_per_epoch`.

    Args:
        x: The inputs as arrays, or a `tf.data.Dataset`, a `PyDataset` or a `DataLoader` of batches.
            One that does not know its length is read once.
        epochs: The number of passes over the data. Defaults to 1.
        batch_size: The number of examples in a batch of arrays. Defaults to `None`, which is 32.
        validation_split: The share of the arrays that is not trained on. Defaults to 0.

    Example:
        >>> tf_optzoo.count_steps(np.zeros((1000, 4)), 10, batch_size=64, validation_split=0.2)
        130
    """
    epochs = check.period("epochs", epochs)
    kept = 1.0 - check.fraction("validation_split", validation_split)
    if not are_arrays(x):
        return epochs * _batches_in(x)
    size = _FIT_BATCH_SIZE if batch_size is None else check.period("batch_size", batch_size)
    return epochs * math.ceil(math.floor(_examples_in(x) * kept) / size)


def _examples_in(x: Any) -> int:
    leaves = [leaf for leaf in keras.tree.flatten(x) if leaf is not None]
    shapes = [tuple(getattr(leaf, "shape", ())) for leaf in leaves]
    if isinstance(x, list) and not any(shapes):  # Plain numbers or texts, one example an item.
        return len(x)
    if not all(shapes) or len({shape[0] for shape in shapes}) != 1:
        raise check.invalid("x", "arrays with the same number of examples", x)
    return int(shapes[0][0])


def _batches_in(x: Any) -> int:
    if isinstance(x, keras.utils.PyDataset):
        length = ENDLESS if x.num_batches is None else x.num_batches
    elif isinstance(x, str | bytes) or not isinstance(x, Iterable):
        raise check.invalid("x", "arrays or a dataset", x)
    else:
        length = _stated_length(x)
    if length == ENDLESS:
        raise ValueError(
            "`x` is endless, or a generator that counting would use up. Give `fit` a "
            "`steps_per_epoch`; the number of steps is then `epochs * steps_per_epoch`."
        )
    if length < 0:
        return sum(1 for _ in tqdm(iter(x), "Counting", unit="batch", leave=False, delay=2))
    return length


def _stated_length(x: Any) -> int:
    """As `tf.data` states it: `ENDLESS`, or another negative number if it is not known."""
    if isinstance(x, Iterator):
        return ENDLESS
    if hasattr(x, "cardinality"):
        return int(x.cardinality())
    try:
        return len(x)
    except TypeError:  # A `DataLoader` over a stream.
        return ENDLESS - 1
