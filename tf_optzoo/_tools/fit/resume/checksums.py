"""Checksums of arrays that take in every row, and do not depend on the order of the rows."""

import math
import os
import zlib
from collections.abc import Iterable
from typing import Any

import keras
import numpy as np

_NUMBERS = 2**23  # Of a larger array, only some columns are read.
_FEWEST_COLUMNS = 16
_CHUNK = 2**18
_ROWS_FROM_DISK = 1024
_ITEM_NUMBERS = 256
_LAZY = ("dask", "h5py", "netCDF4", "tables", "xarray", "zarr")
PLAIN = (bool, int, float, str, bytes, os.PathLike, np.generic, type(None))


def is_array(value: Any) -> bool:
    if isinstance(value, type | keras.Variable | keras.KerasTensor | np.generic):
        return False
    kind = type(value)
    return hasattr(kind, "shape") and any(hasattr(kind, x) for x in ("dtype", "iloc", "nnz"))


def to_numpy(array: Any) -> np.ndarray:
    if hasattr(array, "detach"):
        array = array.detach().cpu()
        array = array.to_dense() if array.is_sparse else array
        return (array.float() if "bfloat" in str(array.dtype) else array).numpy()
    return np.asarray(array)


def _mixed(words: np.ndarray) -> np.ndarray:
    words = (words ^ (words >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return words ^ (words >> np.uint64(29))


def of_item(item: Any, depth: int = 3) -> int:
    """Of one entry of a list: a path, a pair of a path and a label, a small array or a record."""
    if isinstance(item, PLAIN):
        return zlib.crc32(str(item).encode(errors="replace"))
    parts: Any = ()
    if is_array(item):
        flat = to_numpy(item).ravel()
        parts = flat[:: max(1, flat.size // _ITEM_NUMBERS)]
        if parts.dtype != object:
            return zlib.crc32(parts.tobytes())
    elif isinstance(item, list | tuple):
        parts = item[:_ITEM_NUMBERS]
    elif isinstance(own := getattr(item, "__dict__", item), dict):
        parts = own.values()
    return zlib.crc32(repr([of_item(x, depth - 1) for x in parts if depth]).encode())


def of_items(items: Iterable[Any]) -> np.ndarray:
    return _mixed(np.fromiter(map(of_item, items), np.uint64))


def _of_block(block: np.ndarray) -> np.ndarray:
    if block.dtype.kind in "OSUTMm":
        words = of_items(block.ravel()).reshape(block.shape)
    else:
        real = block.real + math.pi * block.imag if block.dtype.kind == "c" else block
        words = real.astype(np.float64).view(np.uint64)
    places = _mixed(np.arange(1, block.shape[1] + 1, dtype=np.uint64))
    return _mixed(_mixed(words) + places).sum(axis=1, dtype=np.uint64)


def of_rows(array: Any) -> np.ndarray:
    """A word for each row. Of a large array on disk, for rows at even distances."""
    if hasattr(array, "tocsr"):
        array = array.tocsr() @ np.sqrt(np.arange(2.0, array.shape[1] + 2))
    elif type(array).__name__ in ("RaggedTensor", "SparseTensor"):
        return of_rows(array.values)
    elif type(array).__name__ == "BCOO":
        return of_rows(array.data)
    if not len(array.shape):
        array = to_numpy(array)[None]
    count, *inner = map(int, array.shape)
    if not (width := math.prod(inner)) or not count:
        return np.zeros(count, np.uint64)
    is_on_disk = isinstance(array, np.memmap) or type(array).__module__.startswith(_LAZY)
    stride = max(1, count // _ROWS_FROM_DISK) if is_on_disk and count * width > _NUMBERS else 1
    kept = min(width, max(_FEWEST_COLUMNS, _NUMBERS * stride // count))
    # Even distances could fall on one channel, or on an image's border.
    columns = np.sort(np.random.default_rng(0).choice(width, kept, replace=False))
    if inner and hasattr(array, "iloc"):  # Columns of several types would become objects.
        words = (_mixed(of_rows(array.iloc[:, i]) + np.uint64(i)) for i in columns)
        return sum(words, np.zeros(count, np.uint64))
    chosen: Any = (slice(None), *np.unravel_index(columns, inner)) if kept < width else ...
    is_view = isinstance(array, np.ndarray)
    rows = stride * max(1, _CHUNK // kept if is_view else _NUMBERS // 8 // width)
    source = getattr(array, "iloc", array)
    blocks = (to_numpy(source[i : i + rows : stride])[chosen] for i in range(0, count, rows))
    return np.concatenate([_of_block(block.reshape(len(block), -1)) for block in blocks])


def total(*columns: np.ndarray) -> str:
    """Of rows that lie side by side. It changes when they are paired in another way."""
    joined = _mixed(sum(columns[1:], columns[0]))
    return f"{int(joined.sum(dtype=np.uint64)) >> 16:012x}"


def in_order(array: Any) -> str:
    rows = of_rows(array)
    return total(rows, np.arange(len(rows), dtype=np.uint64))
