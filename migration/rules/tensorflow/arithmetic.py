"""Division and remainder of tensors: 0.12 truncated where later versions floor."""

import libcst as cst

from ...analysis.integers import is_used_as_integer, looks_like_integer
from ...analysis.tree import call_of
from ...analysis.values import Value, combine
from ...catalog.api import V0, V2
from ...rewrite.calls import Call, NoEquivalentError
from ...rewrite.context import Context
from ...rewrite.rule import on_call, on_node

Operation = cst.BinaryOperation | cst.AugAssign


def _operands(call: Call) -> Value:
    value = combine(call.value("x"), call.value("y"))
    return Value() if value.is_from_callers and value.dtype == "int" else value


@on_call("tf.div")
def div(call: Call) -> None:
    value = _operands(call)
    if value.dtype == "float" and not value.is_from_callers:
        if call.is_old_text:
            call.use("divide")
    elif call.version == V0 and value.dtype == "int":
        call.use("truncatediv")
    elif call.version == V0:
        call.use("raw_ops.Div")
        message = "tf.raw_ops.Div truncates integers as tf.div did; for floats, tf.divide will do"
        call.report("changed", "truncating-division", message)
    elif call.is_old_text and value.dtype == "int":
        call.use("math.floordiv")
    elif call.native:
        raise NoEquivalentError("it floors integers and divides floats, and the type is not known")


@on_call("tf.mod")
def mod(call: Call) -> None:
    if call.version == V0 and not _operands(call).is_nonnegative:
        call.use("truncatemod")


@on_call("tf.floordiv")
def floordiv(call: Call) -> None:
    value = combine(call.value("x"), call.value("y"))
    if call.version != V0 or value.dtype == "float" or value.is_nonnegative:
        return
    if value.dtype == "int":
        call.use("truncatediv")
    if value.dtype is None or value.is_from_callers:
        call.report("check", "truncating-division", TRUNCATED["FloorDivide"])


TRUNCATED = {
    "FloorDivide": "0.12 truncated negative integer tensors here, and today floors them; "
    "tf.truncatediv is right for integers, // for floats",
    "Modulo": "0.12 gave a tensor's remainder the sign of the dividend; "
    "tf.truncatemod is right for tensors, % for Python numbers",
}


def operator_of(node: Operation) -> str:
    return type(node.operator).__name__.removesuffix("Assign")


def sides(node: Operation) -> tuple[cst.BaseExpression, cst.BaseExpression]:
    if isinstance(node, cst.AugAssign):
        return node.target, node.value
    return node.left, node.right


def value_of(context: Context, node: Operation) -> Value:
    left, right = map(context.values.of, sides(node))
    return left if left.form == "string" else combine(left, right)


def as_call(function: cst.BaseExpression, node: Operation) -> cst.CSTNode:
    left, right = sides(node)
    call = call_of(function, _bare(left), _bare(right))
    if isinstance(node, cst.AugAssign):
        return cst.Assign([cst.AssignTarget(node.target)], call, semicolon=node.semicolon)
    return call


def _bare(node: cst.BaseExpression) -> cst.BaseExpression:
    is_operation = isinstance(node, cst.BinaryOperation | cst.UnaryOperation)
    return node.with_changes(lpar=[], rpar=[]) if is_operation else node


def _may_be_tensor(context: Context, node: Operation, value: Value) -> bool:
    """Tell whether an operand is a tensor or, failing that, the code around it handles tensors."""
    if value.form is not None:
        return value.form == "tensor"
    ancestors = list(context.tree.ancestors(node))
    if isinstance(ancestors[0], cst.Comparison | cst.If | cst.While):
        return False
    # Sizes and counters are plain integers, and are not negative.
    if is_used_as_integer(context.tree, node) or all(map(looks_like_integer, sides(node))):
        return False
    return context.tree.scope(node) in context.tensor_scopes


@on_node(cst.BinaryOperation, cst.AugAssign, when=lambda node: operator_of(node) in TRUNCATED)
def truncating_operator(context: Context, original: Operation, updated: Operation) -> cst.CSTNode:
    kind, versions = operator_of(original), context.versions_at(original)
    if V0 not in versions or V2 in versions:
        return updated
    value = value_of(context, original)
    is_unaffected = value.is_nonnegative or (kind == "FloorDivide" and value.dtype == "float")
    if is_unaffected or not _may_be_tensor(context, original, value):
        return updated
    is_sure = versions == {V0} and value.form == "tensor" and (kind == "Modulo" or value.dtype)
    if not is_sure or value.is_from_callers:
        context.report(original, "check", "truncating-division", TRUNCATED[kind])
    if not is_sure:
        return updated
    function = "truncatemod" if kind == "Modulo" else "truncatediv"
    context.report(original, "changed", "truncating-division", f"tf.{function} rounds as 0.12 did")
    return as_call(context.tf(function), updated)
