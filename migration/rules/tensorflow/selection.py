"""``select``, ``where`` and ``reverse``: which rows, columns or axes are meant."""

import re

import libcst as cst

from ...analysis.tree import call_of, code_of
from ...catalog.api import V0, V2
from ...rewrite.calls import Call
from ...rewrite.context import Context
from ...rewrite.rule import on_call

_ELEMENTWISE = re.compile(
    r"abs|add|sub(tract)?|mul(tiply)?|div(ide)?|Div|neg(ative)?|square|sqrt|exp|log|log1p|pow|sign"
    r"|sigmoid|tanh|relu|m(ax|in)imum|(less|greater)(_equal)?|(not_)?equal|logical_\w+|is_\w+"
    r"|\w+_like|cast|to_(float|double|int\d+)|identity|stop_gradient|clip_by_value"
    r"|truncatediv|floordiv|\w*mod"
)


def _shape_sources(context: Context, node: cst.BaseExpression, depth: int = 8) -> set[object]:
    """Return the values that are broadcast together to give an expression its shape."""
    node = context.values.definition(node)
    parts: list[cst.BaseExpression] | None = None
    match node:
        case cst.BaseNumber():
            parts = []
        case cst.UnaryOperation(expression=operand):
            parts = [operand]
        case cst.BinaryOperation() if not isinstance(node.operator, cst.MatrixMultiply):
            parts = [node.left, node.right]
        case cst.Comparison(left=left, comparisons=[comparison]):
            parts = [left, comparison.comparator]
        case cst.Call() if _ELEMENTWISE.fullmatch(name := context.values.function_name(node)):
            count = 1 if name == "cast" or name.endswith("_like") else 2
            parts = [argument.value for argument in node.args[:count]]
        case cst.Name():
            return {(node.value, *(a.node for a in context.values.reaching(node)))}
    if parts is None or depth == 0:
        return {code_of(node) if isinstance(node, cst.Attribute) else node}
    return set().union(*(_shape_sources(context, part, depth - 1) for part in parts))


@on_call("tf.select", "tf.where")
def row_selection(call: Call) -> None:
    condition, branches = call.get("condition"), [call.get("t", "x"), call.get("e", "y")]
    if not call.native or call.version == V2 or not condition or not all(branches):
        return
    sources = [
        _shape_sources(call.context, argument.original)
        for argument in (condition, *branches)
        if argument and argument.original
    ]
    # A branch made of the condition's own inputs cannot have a higher rank than the condition.
    if not any(branch <= sources[0] for branch in sources[1:]):
        call.use("raw_ops.Select")
        message = "tf.raw_ops.Select lets a vector pick rows; for equal shapes, tf.where will do"
        call.report("changed", "row-selection", message)


@on_call("tf.reverse")
def reverse_mask(call: Call) -> None:
    if not (mask := call.get("dims", "axis")):
        return
    flags = [code_of(element.value) for element in getattr(mask.node.value, "elements", ())]
    is_literal_mask = flags and set(flags) <= {"True", "False"}
    if call.version != V0:
        if is_literal_mask:
            message = "since 1.0 this mask is read as the axes 0 and 1, which is probably a bug"
            call.report("check", "reverse-mask", message)
        return
    if is_literal_mask:
        axes = cst.parse_expression(repr([i for i, flag in enumerate(flags) if flag == "True"]))
    else:
        positions = call_of(call.context.tf("where"), mask.node.value)
        axes = call_of(call.context.tf("reshape"), positions, cst.parse_expression("[-1]"))
    call.set("axis", axes, replacing=mask)
    call.report("changed", "reverse-mask", "tf.reverse now takes a list of axes, not a mask")
