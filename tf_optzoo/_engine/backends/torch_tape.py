"""A whole update's ops, recorded as they run and repeated with none of the engine's Python."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.weak import WeakIdKeyDictionary

from ..types import Tensor


class _Place(int):
    """Stands for a tensor among an op's arguments."""


class Tape(TorchDispatchMode):
    """Records inside a `with` block. A tensor that no op has made, as a variable, is kept."""

    def __init__(self, inputs: Sequence[Tensor]) -> None:
        super().__init__()
        self._places = WeakIdKeyDictionary()
        self._kept: list[Tensor] = []
        self._ops: list[tuple[Any, list[Any], dict[str, Any], slice, set[int]]] = []
        self._last_op: dict[int, int] = {}
        self._add(inputs)

    def _add(self, tensors: Sequence[Tensor]) -> slice:
        for tensor in tensors:
            self._places[tensor] = _Place(len(self._kept))
            self._kept.append(None)
        return slice(len(self._kept) - len(tensors), len(self._kept))

    def _placed(self, item: Any) -> Any:
        if isinstance(item, list | tuple):
            return list(map(self._placed, item))
        if not torch.is_tensor(item):
            return item
        if item not in self._places:
            self._kept[self._add([item])] = [item]
        self._last_op[self._places[item]] = len(self._ops)
        return self._places[item]

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = op(*args, **(kwargs or {}))
        given = self._placed(args), {name: self._placed(x) for name, x in (kwargs or {}).items()}
        self._ops.append((op, *given, self._add(_listed(result)), set()))
        return result

    def __exit__(self, *error: Any) -> None:
        super().__exit__(*error)
        for place, number in self._last_op.items():  # Or every temporary would live to the end.
            self._ops[number][-1].add(place)

    def replay(self, inputs: Sequence[Tensor]) -> None:
        known = [*inputs, *self._kept[len(inputs) :]]

        def filled(item: Any) -> Any:
            if type(item) is list:
                return [known[x] if type(x) is _Place else x for x in item]
            return known[item] if type(item) is _Place else item

        for op, args, kwargs, results, spent in self._ops:
            known[results] = _listed(
                op(*map(filled, args), **{n: filled(x) for n, x in kwargs.items()})
            )
            for place in spent:
                known[place] = None


def _listed(result: Any) -> Sequence[Tensor]:
    return result if isinstance(result, list | tuple) else [] if result is None else [result]
