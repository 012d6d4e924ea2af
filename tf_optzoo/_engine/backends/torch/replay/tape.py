"""A whole update's ops, recorded as they run and repeated with none of the engine's Python."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils.weak import WeakIdKeyDictionary

from ....types import Tensor

_Getter = Callable[[list[Tensor]], Any]


class _Place(int):
    """Stands for a tensor among an op's arguments."""


class Tape(TorchDispatchMode):
    """Records inside a `with` block. A tensor that no op has made, as a variable, is kept."""

    def __init__(self, inputs: Sequence[Tensor]) -> None:
        super().__init__()
        self._places = WeakIdKeyDictionary()
        self._kept: list[Tensor] = []
        self._ops: list[tuple[Any, list[Any], dict[str, Any], slice]] = []
        self._steps: list[tuple[Any, list[_Getter], dict[str, _Getter], slice, list]] = []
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
        return self._recorded(op, args, kwargs or {})

    def as_one_op(self, function: Callable[..., Any], *args: Any) -> Any:
        """Call `function`, now and at each replay, without looking inside it."""
        with _disable_current_modes():
            return self._recorded(function, args, {})

    def _recorded(self, op: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        result = op(*args, **kwargs)
        given = self._placed(args), {name: self._placed(x) for name, x in kwargs.items()}
        results = self._add(_listed(result))
        self._last_op |= dict.fromkeys(range(results.start, results.stop), len(self._ops))
        self._ops.append((op, *given, results))
        return result

    def __exit__(self, *error: Any) -> None:
        super().__exit__(*error)
        spent: list[list[int]] = [[] for _ in self._ops]
        for place, number in sorted(self._last_op.items()):
            if self._kept[place] is None:  # Or every temporary would live to the end.
                spent[number].append(place)
        for (op, args, kwargs, results), places in zip(self._ops, spent, strict=True):
            getters = (
                [self._getter(x) for x in args],
                {n: self._getter(x) for n, x in kwargs.items()},
            )
            self._steps.append((op, *getters, results, _runs(places)))
        self._ops.clear()

    def _getter(self, item: Any) -> _Getter:
        """What finds an argument among the known tensors, with no Python for each of a list."""
        if type(item) is _Place:
            return operator.itemgetter(item)
        if type(item) is not list or _Place not in map(type, item):
            return lambda known: item
        if len(item) > 1 and set(map(type, item)) == {_Place}:
            return operator.itemgetter(*item)
        return lambda known: [known[x] if type(x) is _Place else x for x in item]

    def replay(self, inputs: Sequence[Tensor]) -> None:
        known = [*inputs, *self._kept[len(inputs) :]]
        for op, args, kwargs, results, spent in self._steps:
            known[results] = _listed(
                op(*[get(known) for get in args], **{n: get(known) for n, get in kwargs.items()})
            )
            for start, stop in spent:
                known[start:stop] = [None] * (stop - start)


def _runs(places: Sequence[int]) -> list[tuple[int, int]]:
    """The starts and stops of the runs of neighbours among rising numbers."""
    all_places = set(places)
    starts = [place for place in places if place - 1 not in all_places]
    stops = [place + 1 for place in places if place + 1 not in all_places]
    return list(zip(starts, stops, strict=True))


def _listed(result: Any) -> Sequence[Tensor]:
    return result if isinstance(result, list | tuple) else [result] * torch.is_tensor(result)
