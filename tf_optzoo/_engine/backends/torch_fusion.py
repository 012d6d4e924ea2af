"""Chains of elementwise ops that PyTorch has as one op, which passes over memory once."""

import collections
from collections.abc import Collection, Sequence
from typing import Any

from .torch_recorder import Op, Value, aten

_SIGNS = {aten.add.Tensor: 1, aten.sub.Tensor: -1}
_WITH_A_SUM = {aten.mul.Tensor: aten.addcmul.default, aten.div.Tensor: aten.addcdiv.default}


def fused(ops: Sequence[Op], types: dict[Value, Any], results: Collection[Value]) -> list[Op]:
    """The ops, with `a ± b·c`, `a ± b/c` and `a + s·(b − a)` as one each. Some are then unused."""
    readers = collections.Counter([*results, *(value for op in ops for value in op.reads)])

    def is_plain(op: Op) -> bool:
        shape, dtype, _ = types[op.results[0]]
        is_alike = all(isinstance(x, Value) and types[x][1] == dtype for x in op.arguments)
        return is_alike and bool(shape) and dtype.is_floating_point and not op.keywords

    def is_sum(op: Op) -> bool:
        is_signed = op.function in _SIGNS and is_plain(op)
        return is_signed and types[op.arguments[0]] == types[op.results[0]]

    # What only one op reads need not be stored.
    private = {op.results[0]: op for op in ops if is_plain(op) and readers[op.results[0]] == 1}
    return [_fused(op, private) if is_sum(op) else op for op in ops]


def _fused(op: Op, private: dict[Value, Op]) -> Op:
    (start, term), sign = op.arguments, _SIGNS[op.function]
    inner = private.get(term)
    if inner is None or inner.function not in _WITH_A_SUM:
        return op
    function, arguments = _WITH_A_SUM[inner.function], (start, *inner.arguments)
    keywords: tuple[tuple[str, int], ...] = (("value", sign),)
    gap = private.get(inner.arguments[1])
    is_gap = gap and gap.function is aten.sub.Tensor and gap.arguments[1] == start
    if gap and is_gap and (function, sign) == (aten.addcmul.default, 1):
        function, keywords = aten.lerp.Tensor, ()
        arguments = (start, gap.arguments[0], inner.arguments[0])
    return Op(function, arguments, keywords, frozenset(arguments), op.results)
