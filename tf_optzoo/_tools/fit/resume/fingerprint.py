"""What a source of data holds.

No batch is asked for, since that could use data up or move a generator, and would differ under
unseeded shuffling. The source is searched for its arrays, lists of files and arguments instead.
"""

import collections
import functools
import inspect
import re
import types
from collections.abc import Callable, Mapping
from typing import Any

import keras
import numpy as np

from ...._engine.keras_private import mapped_function, undistributed
from . import checksums, functions

# What differs from one start or machine to the next, with the same data.
_PASSING = re.compile(
    "seed|random_state|rng|cache|buffer|epoch|iterator|worker|parallel|prefetch|multiprocessing"
    "|queue|pin_memory|timeout|verbose",
    re.IGNORECASE,
)
_NOT_DATA = (type, types.ModuleType, keras.Operation, keras.Variable, keras.callbacks.Callback)
_DEEPEST, _MOST_PARTS, _FEWEST_ROWS = 8, 64, 8


def _is_tf_dataset(value: Any) -> bool:
    return any(kind.__name__ == "DatasetV2" for kind in type(value).__mro__)


def _as_indices(value: Any) -> np.ndarray | None:
    """Its whole numbers, if no two are alike. Those are shuffled and batched on their own."""
    if checksums.is_array(value):
        is_whole = "int" in str(getattr(value, "dtype", ""))
        is_dense = not hasattr(value, "nnz") and not hasattr(value, "with_values")
        if not (is_whole and is_dense and len(value.shape) in (1, 2)):
            return None
    elif not (isinstance(value, list) and value and isinstance(value[0], list | np.ndarray)):
        return None
    for part in (value[:_FEWEST_ROWS], value):  # A look at its start rules most data out.
        try:
            flat = np.concatenate(part) if isinstance(part, list) else checksums.to_numpy(part)
        except (TypeError, ValueError):  # Its items have no common shape.
            return None
        if flat.dtype.kind not in "iu" or np.unique(flat).size < flat.size:
            return None
    return flat.ravel()


def unwrapped(source: Any) -> Any:
    """The user's own generator or dataset, where a library has put another around it."""
    frame = source.gi_frame if inspect.isgenerator(source) else None
    if frame and functions.is_from_library(frame.f_globals.get("__name__")):
        inside = (x for x in frame.f_locals.values() if inspect.isgenerator(x))
        return next(map(unwrapped, inside), source)
    return undistributed(source)


class Fingerprint:
    """Texts under names such as `x.labels`. Entries of one name may come in any order."""

    def __init__(self, stable_key: Callable[[Any], str]) -> None:
        self._stable_key = stable_key
        self._found: dict[str, list[str]] = collections.defaultdict(list)
        self._columns: dict[int, list[np.ndarray]] = collections.defaultdict(list)
        self._seen: dict[int, Any] = {}

    def result(self) -> dict[str, str]:
        found = {name: ", ".join(sorted(texts)) for name, texts in self._found.items()}
        paired = sorted(checksums.total(*x) for x in self._columns.values() if len(x) > 1)
        return found | {"the pairing of rows": ", ".join(paired)}

    def add_arrays(self, name: str, value: Any) -> None:
        """Add an argument of `fit` that is an array, or a structure of them."""
        if isinstance(value, Mapping):
            for key, part in value.items():
                self.add_arrays(f"{name}[{self._stable_key(key)}]", part)
        elif isinstance(value, list | tuple) and not any(map(np.isscalar, value[:1])):
            for i, part in enumerate(value):
                self.add_arrays(f"{name}[{i}]", part)
        elif value is not None:
            self._add_array(name, value if checksums.is_array(value) else np.asarray(value), True)

    def _add_array(self, name: str, array: Any, is_paired: bool) -> None:
        rows = checksums.of_rows(array)
        self._found[name].append(f"shape {tuple(array.shape)}, checksum {checksums.total(rows)}")
        if is_paired:
            self._columns[len(rows)].append(rows)

    def add_source(self, name: str, value: Any, depth: int = 0) -> None:
        """Add a dataset, a loader or a generator, or a thing that one holds."""
        if isinstance(value, checksums.PLAIN):
            self._found[name].append(re.sub(" at 0x[0-9a-f]+", "", str(value)))
        elif depth > _DEEPEST or id(value) in self._seen or isinstance(value, _NOT_DATA):
            return
        elif checksums.is_array(value):
            self._add_held_array(name, value, depth)
        elif isinstance(value, list | tuple | set | frozenset | range | Mapping):
            self._add_collection(name, value, depth)
        else:
            self._seen[id(value)] = value
            is_stage = _is_tf_dataset(value)
            parts = _parts_of_stage(value) if is_stage else _parts_of(value)
            for key, part in parts.items():
                if _is_tf_dataset(part):  # So a `prefetch` more or less changes no name.
                    self.add_source(name, part, depth)
                elif not _PASSING.search(key):
                    self.add_source(f"{name}.{key.lstrip('_')}", part, depth + 1)

    def _add_held_array(self, name: str, array: Any, depth: int) -> None:
        is_variable = hasattr(array, "assign") and not hasattr(array, "iloc")
        if is_variable or re.search("variant|resource", str(getattr(array, "dtype", ""))):
            return
        if type(array).__name__ == "SymbolicTensor" or type(array).__name__.endswith("Spec"):
            return
        if (indices := _as_indices(array)) is not None:
            self._add_array(name, indices, is_paired=False)
        elif len(array.shape):
            self._add_array(name, array, is_paired=True)
        else:
            self.add_source(name, checksums.to_numpy(array).item(), depth)

    def _add_collection(self, name: str, values: Any, depth: int) -> None:
        is_keyed = isinstance(values, Mapping)
        is_column = isinstance(values, list) and len(values) >= _FEWEST_ROWS
        is_column = is_column and all(isinstance(x, checksums.PLAIN) for x in values)
        if (indices := _as_indices(values)) is not None:
            self._add_array(name, indices, is_paired=False)
        elif is_column or len(values) > _MOST_PARTS:
            rows = checksums.of_items(values.items() if is_keyed else values)
            self._found[name].append(f"{len(rows)} items, checksum {checksums.total(rows)}")
            if is_column and (isinstance(values[0], str) or len(set(values)) < len(values)):
                self._columns[len(rows)].append(rows)
        elif is_keyed:
            for key, part in values.items():
                if isinstance(key, checksums.PLAIN) and not _PASSING.search(str(key)):
                    self.add_source(f"{name}[{self._stable_key(key)}]", part, depth + 1)
        else:
            for i, part in enumerate(values):  # A list may have been shuffled.
                place = f"[{i}]" if isinstance(values, tuple) else ""
                self.add_source(name + place, part, depth + 1)


def _parts_of_stage(dataset: Any) -> dict[str, Any]:
    """A stage of `tf.data` keeps its arguments as tensors, and its function in a wrapper."""
    parts = {}
    for key, value in vars(dataset).items():
        if (function := mapped_function(value)) is not None:
            parts[key] = function
        elif any(_is_tf_dataset(x) or checksums.is_array(x) for x in keras.tree.flatten(value)):
            parts[key] = value
    if type(dataset).__name__.lstrip("_") in ("CacheDataset", "RepeatDataset"):
        # The cache's file may be anywhere, and more epochs may take more repeats.
        return {key: value for key, value in parts.items() if _is_tf_dataset(value)}
    stage = type(dataset).__name__.strip("_").removesuffix("Dataset").removeprefix("Parallel")
    return {f"{stage}.{key.lstrip('_')}": value for key, value in parts.items()}


def _parts_of(value: Any) -> dict[str, Any]:
    if isinstance(value, functools.partial):
        return {"function": value.func, "arguments": value.args, **value.keywords}
    if inspect.ismethod(value):
        return {"function": value.__func__, "self": value.__self__}
    if inspect.isgenerator(value):
        return _parts_of_generator(unwrapped(value))
    if inspect.isfunction(value := getattr(value, "python_function", value)):
        if not functions.is_from_library(value.__module__):
            return functions.inputs_of(value) | functions.code_of(value.__code__)
        return functions.enclosed_by(value)
    module = type(value).__module__
    if functions.is_from_library(module) and not re.search(r"\.data\.|legacy|^types$", module):
        return {}
    # A number or a text that is no argument may be a counter, or a time.
    held = getattr(value, "__dict__", {})
    parts = {key: x for key, x in held.items() if not isinstance(x, checksums.PLAIN)}
    parts |= {k: x for k, x in functions.arguments_of(value).items() if f"_{k}" not in parts}
    for method in (getattr(type(value), name, None) for name in ("__getitem__", "__iter__")):
        if inspect.isfunction(method) and not functions.is_from_library(method.__module__):
            read = functions.inputs_of(method)
            parts = {key: x for key, x in read.items() if checksums.is_array(x)} | parts
    return parts


def _parts_of_generator(generator: Any) -> dict[str, Any]:
    frame, code = generator.gi_frame, generator.gi_code
    if frame is None or functions.is_from_library(frame.f_globals.get("__name__")):
        return {}
    given = inspect.getargs(code)  # Its other variables hold the batch at hand.
    names = [*given.args, given.varargs, given.varkw, *code.co_freevars]
    held = {name: frame.f_locals[name] for name in names if name and name in frame.f_locals}
    return functions.read_by(code, frame.f_globals, held) | functions.code_of(code)
