"""One recorded op, run for many weights in as few launches as PyTorch allows."""

from collections.abc import Sequence
from typing import Any

import torch

from ....types import Tensor
from .recorder import Op, Value, aten

_UNARY = {
    getattr(aten, name).default: name
    for name in ("abs", "exp", "neg", "reciprocal", "sign", "sqrt", "tanh")
}
_BINARY = {getattr(aten, name).Tensor: name for name in ("add", "sub", "mul", "div")} | {
    aten.maximum.default: "maximum",
    aten.minimum.default: "minimum",
    aten.pow.Tensor_Scalar: "pow",
}
# With the form that takes three lists.
_FUSED = {aten.addcmul.default: "Scalar", aten.addcdiv.default: "Scalar", aten.lerp.Tensor: "List"}
_COMMUTATIVE = ("add", "mul", "maximum", "minimum")


class Each(list):
    """A tensor for each weight. Any other value is the same for all of them."""

    _stacked: Tensor = None

    @classmethod
    def of_stack(cls, stacked: Tensor) -> "Each":
        each = cls(stacked.unbind())
        each._stacked = stacked
        return each

    def stack(self) -> Tensor:
        if self._stacked is None:
            self._stacked = torch.stack(self)
        return self._stacked


def overwritable(op: Op) -> Sequence[Any]:
    """The arguments in whose memory the op could leave its result."""
    if op.function in _FUSED:
        return op.arguments[:1]
    name = _UNARY.get(op.function) or _BINARY.get(op.function)
    if name in (None, "maximum", "minimum") or op.keywords:
        return ()
    return op.arguments[: 2 if name in _COMMUTATIVE else 1]


def filled(item: Any, known: dict[Value, Any], place: int | None) -> Any:
    """`item` with its tensors filled in: those of one weight, or all of them for `None`."""
    if isinstance(item, tuple):
        return [filled(part, known, place) for part in item]
    item = known[item] if isinstance(item, Value) else item
    return item[place] if isinstance(item, Each) and place is not None else item


def replay(op: Op, into: Value | None, known: dict[Value, Any], count: int) -> Sequence[Any]:
    """The op's results for `count` weights. It may overwrite the argument `into`."""
    function, arguments = op.function, op.arguments
    in_place = into is not None and (count == 1 or isinstance(known[into], Each))
    if in_place:
        arguments = arguments if arguments[0] == into else arguments[::-1]
        function = getattr(getattr(aten, f"{function._opname}_"), _overload_in_place(function))

    def once(place: int) -> Sequence[Tensor]:
        keywords = dict(filled(op.keywords, known, place))
        result = function(*filled(arguments, known, place), **keywords)
        return result if isinstance(result, list | tuple) else [result]

    if not any(isinstance(known[value], Each) for value in op.reads):
        return once(0)
    given, keywords = filled(arguments, known, None), dict(filled(op.keywords, known, None))
    if _is_of_scalars(op, [known[value] for value in op.reads], given):
        stacks = (x.stack() if isinstance(x, Each) else x for x in given)
        return [Each.of_stack(function(*stacks, **keywords))]
    if function is aten.linalg_vector_norm.default and len(given) <= 2:
        return [Each(aten._foreach_norm.Scalar(*given, **keywords))]
    if op.function in _FUSED:
        lists = [x if isinstance(x, Each) else [x] * count for x in given]
        form = getattr(getattr(aten, f"_foreach_{function._opname}"), _FUSED[op.function])
        return [Each(form(*lists, **keywords) or lists[0])]
    if not keywords and (result := _foreach(op.function, in_place, *given)):
        return [Each(result)]
    return [Each(column) for column in zip(*map(once, range(count)), strict=True)]


def _overload_in_place(function: Any) -> str:
    return "Scalar" if function is aten.pow.Tensor_Scalar else function._overloadname


def _is_of_scalars(op: Op, reads: Sequence[Any], given: Sequence[Any]) -> bool:
    """Whether the op gives the same on a vector of all the weights' scalars."""
    if torch.Tag.pointwise not in op.function.tags and op.function is not aten._to_copy.default:
        return False
    tensors = [x for read in reads for x in (read if isinstance(read, Each) else [read])]
    # Among several types, a vector would promote otherwise than a scalar.
    is_one_type = len({x.dtype for x in tensors} - {torch.bool}) <= 1
    return is_one_type and not any(x.ndim for x in tensors) and Each in map(type, given)


def _foreach(function: Any, in_place: bool, first: Any, *others: Any) -> list[Tensor] | None:
    """The op in one launch, or `None` if PyTorch has no such form for these arguments."""
    name = _UNARY.get(function) or _BINARY.get(function)
    if name is None or len(others) != (function in _BINARY):
        return None
    if not isinstance(first, Each):
        if name not in _COMMUTATIVE:
            return None
        first, others = others[0], (first,)
    form, keywords = _form(name, first, *others) if others else "default", {}
    if form is None:
        return None
    if (name, form) == ("sub", "Tensor"):
        name, keywords = "add", {"alpha": -1}
    forms = getattr(aten, f"_foreach_{name}{'_' * in_place}")
    result = getattr(forms, form)(first, *others, **keywords)
    return first if in_place else result


def _form(name: str, first: Each, second: Any) -> str | None:
    if not first[0].is_floating_point():
        return None
    if isinstance(second, Each):
        alike = all(x.shape == y.shape for x, y in zip(first, second, strict=True))
        return "List" if alike and first[0].dtype == second[0].dtype else None
    if not torch.is_tensor(second):
        return "Scalar"
    is_alike_scalar = not second.ndim and second.dtype == first[0].dtype
    return "Tensor" if is_alike_scalar and name in ("add", "sub", "mul", "div") else None
