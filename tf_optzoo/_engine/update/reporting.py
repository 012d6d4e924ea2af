"""Measuring an update, for `Diagnostics`. The measures ride on the kernels that write."""

from keras import ops

from ..types import Inputs, Refs, Tensor, Tensors
from . import gradient_pass
from .operands import Operands
from .plan import Options
from .step_table import Layout

_SQUARES = ("gradient_square", "change_square", "weight_square")


def names(options: Options) -> list[str]:
    """What `of_gradient` and `of_weight` measure. An `update_step` hides the weight's step."""
    return [*_SQUARES[: 1 if options.custom else 3], *["clipped"] * bool(options.stages)]


def of_gradient(operands: Operands) -> Tensors:
    raw = gradient_pass.averaged(operands)
    measures = {"gradient_square": _square(raw)}
    if operands.options.stages:
        measures["clipped"] = ops.sum(ops.abs(gradient_pass.clipped(operands) - raw))
    return measures


def of_weight(old: Tensor, new: Tensor) -> Tensors:
    return {"change_square": _square(new - old), "weight_square": _square(old)}


def _square(x: Tensor) -> Tensor:
    return ops.sum(x * x)


def add_up(
    layout: Layout, dtype: str, rows: tuple[int, ...], refs: Refs, inputs: Inputs
) -> Tensors:
    """The kernel that adds the measures of the variables at `rows` to the `Tally`."""
    gates, always = layout.read(inputs, dtype).gate, ops.convert_to_tensor(True)
    due, applies = gates.get("due", always), gates.get("applies", always)
    counts, old = refs["counts"].read(), refs["measures"].read()
    gradient = inputs.each["gradient_square"]
    places = ops.convert_to_tensor(rows, "int32")
    nothing = ops.zeros_like(gradient)
    clipped = ops.any(inputs.each.get("clipped", nothing) > 0)
    events = ops.stack([always, due, applies & clipped, due & ~applies])
    refs["counts"].write(counts + ops.cast(events, dtype))

    sums = [inputs.each.get(name, nothing) for name in _SQUARES]
    is_first_bad = ~ops.isfinite(gradient) & (ops.take(old[:, -1], places) == 0)
    columns = [ops.where(applies, x, nothing) for x in sums]
    new = ops.stack([*columns, ops.where(is_first_bad, counts[0] + 1, nothing)], axis=1)
    refs["measures"].write(old + ops.scatter(places[:, None], new, old.shape))
    return {}
