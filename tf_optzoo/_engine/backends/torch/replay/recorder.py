"""The ops that a kernel dispatches on PyTorch, as a list that can be run again."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.weak import WeakIdKeyDictionary

from ....types import Tensor

aten = torch.ops.aten
# What these return, or whether they work at all, depends on the values.
_UNREPEATABLE = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
_READ_ONLY_A_SHAPE = (aten.ones_like.default, aten.zeros_like.default)


@dataclass(frozen=True)
class Value:
    """Stands for a tensor among an op's arguments."""

    number: int


@dataclass(frozen=True)
class Op:
    function: Any
    arguments: tuple[Any, ...]
    keywords: tuple[tuple[str, Any], ...]
    reads: frozenset[Value]
    results: tuple[Value, ...]


class Recorder(TorchDispatchMode):
    """Records inside a `with` block. It keeps no temporary alive.

    Attributes:
        types: Each value's shape, dtype and strides. A later view may depend on those.
        contents: What tells the `constants` apart.
    """

    def __init__(self) -> None:
        super().__init__()
        self.ops: list[Op] = []
        self.types: dict[Value, tuple[torch.Size, torch.dtype, tuple[int, ...]]] = {}
        self.constants: dict[Value, Tensor] = {}
        self.contents: dict[Value, Hashable] = {}
        self.is_repeatable = True
        self._values = WeakIdKeyDictionary()
        self._literals: set[Value] = set()  # The constants that nobody can assign to.

    def new(self, tensor: Tensor) -> Value:
        self._values[tensor] = value = Value(len(self.types))
        self.types[value] = (tensor.shape, tensor.dtype, tensor.stride())
        return value

    def known(self, item: Any, reads: set[Value]) -> Any:
        if isinstance(item, list | tuple):
            return tuple(self.known(part, reads) for part in item)
        if not isinstance(item, torch.Tensor):
            return item
        if item not in self._values:
            self._add_constant(item, id(item))
        reads.add(self._values[item])
        return self._values[item]

    def _add_constant(self, tensor: Tensor, contents: Hashable) -> Value:
        value = self.new(tensor)
        self.constants[value], self.contents[value] = tensor, contents
        return value

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = op(*args, **(kwargs or {}))
        if op is aten.lift_fresh.default:  # A Python number or an array has become a tensor.
            contents = (result.dtype, result.device, str(result.tolist()))
            self._literals.add(self._add_constant(result, contents))
            return result
        results = result if isinstance(result, list | tuple) else [result]
        in_place = op.overloadpacket.__name__.endswith("_")
        if in_place or _UNREPEATABLE & set(op.tags) or not all(map(torch.is_tensor, results)):
            self.is_repeatable = False
            return result
        reads: set[Value] = set()
        arguments, keywords = self.known((args, tuple((kwargs or {}).items())), reads)
        if op is aten.detach.default:
            self._values[result] = arguments[0]
        elif self._gives_a_literal(op, reads, result):
            contents = (result.dtype, result.device, repr((op, arguments, keywords)))
            self._literals.add(self._add_constant(result, contents))
        else:
            values = tuple(map(self.new, results))
            self.ops.append(Op(op, arguments, keywords, frozenset(reads), values))
        return result

    def _gives_a_literal(self, op: Any, reads: set[Value], result: Any) -> bool:
        """Whether the result is a scalar that is the same at every run."""
        is_fixed = reads <= self._literals or op in _READ_ONLY_A_SHAPE
        is_random = torch.Tag.nondeterministic_seeded in op.tags
        return is_fixed and not is_random and torch.is_tensor(result) and not result.ndim
