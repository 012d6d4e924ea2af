"""Division and remainder: 0.12 truncated where later versions floor, and Python 2 floored ``/``."""

import libcst as cst

from ..api import V0, V1, V2
from ..calls import Call, NoEquivalentError
from ..context import Context
from ..tree import call_of
from ..values import Value, combine
from .registry import on_call, on_node

Operation = cst.BinaryOperation | cst.AugAssign


def _operands(call: Call) -> Value:
    value = combine(call.value("x"), call.value("y"))
    return Value() if value.is_from_callers and value.dtype == "int" else value


@on_call("tf.div")
def div(call: Call) -> None:
    value = _operands(call)
    if value.dtype == "float" and not (value.is_from_callers and call.native):
        if call.native:
            call.use("divide")
    elif call.version == V0 and value.dtype == "int":
        call.use("truncatediv")
    elif call.version == V0:
        call.use("raw_ops.Div")
        message = "tf.raw_ops.Div truncates integers as tf.div did; for floats, tf.divide will do"
        call.report("changed", "truncating-division", message)
    elif call.native and value.dtype == "int":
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
        call.report("check", "truncating-division", _TRUNCATED["FloorDivide"])


_TRUNCATED = {
    "FloorDivide": "0.12 truncated negative integer tensors here, and today floors them; "
    "tf.truncatediv is right for integers, // for floats",
    "Modulo": "0.12 gave a tensor's remainder the sign of the dividend; "
    "tf.truncatemod is right for tensors, % for Python numbers",
}


def _kind(node: Operation) -> str:
    return type(node.operator).__name__.removesuffix("Assign")


def _sides(node: Operation) -> tuple[cst.BaseExpression, cst.BaseExpression]:
    if isinstance(node, cst.AugAssign):
        return node.target, node.value
    return node.left, node.right


def _value(context: Context, node: Operation) -> Value:
    left, right = map(context.values.of, _sides(node))
    return left if left.form == "string" else combine(left, right)


def _as_call(context: Context, function: str, node: Operation) -> cst.CSTNode:
    left, right = _sides(node)
    call = call_of(context.tf(function), _bare(left), _bare(right))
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
    return context.tree.scope(node) in context.tensor_scopes


def _truncating(context: Context, original: Operation, updated: Operation) -> cst.CSTNode:
    kind, versions = _kind(original), context.versions_at(original)
    if V0 not in versions or V2 in versions:
        return updated
    value = _value(context, original)
    is_unaffected = value.is_nonnegative or (kind == "FloorDivide" and value.dtype == "float")
    if is_unaffected or not _may_be_tensor(context, original, value):
        return updated
    is_sure = versions == {V0} and value.form == "tensor" and (kind == "Modulo" or value.dtype)
    if not is_sure or value.is_from_callers:
        context.report(original, "check", "truncating-division", _TRUNCATED[kind])
    if not is_sure:
        return updated
    function = "truncatemod" if kind == "Modulo" else "truncatediv"
    context.report(original, "changed", "truncating-division", f"tf.{function} rounds as 0.12 did")
    return _as_call(context, function, updated)


def _is_used_as_integer(context: Context, node: cst.CSTNode, follow: bool = True) -> bool:
    """Tell whether a result is an index, a size or a range, which only an integer can be."""
    tree = context.tree
    parent = tree.parents[node]
    match parent:
        case cst.Index() | cst.Slice():
            return True
        case cst.BinaryOperation(operator=cst.Add() | cst.Subtract() | cst.Multiply()):
            return _is_used_as_integer(context, parent, follow)
        case cst.Arg() | cst.Element():
            call = tree.parents[parent]
            if isinstance(parent, cst.Element):
                call = tree.parents.get(tree.parents[call], call)
            function = getattr(call, "func", None)
            name = getattr(getattr(function, "attr", function), "value", None)
            return name in ("range", "reshape", "zeros", "ones", "tile", "slice", "get_variable")
        case cst.Assign(targets=[cst.AssignTarget(target=cst.Name() as target)]) if follow:
            made = (a for a in tree.assignments(target) if a.node is target)
            uses = (access.node for assignment in made for access in assignment.references)
            return any(_is_used_as_integer(context, use, follow=False) for use in uses)
    return False


def _classic(context: Context, original: Operation, updated: Operation) -> cst.CSTNode:
    if not context.has_classic_division and not context.may_have_classic_division:
        return updated
    value, is_known = _value(context, original), context.plan.is_python2
    if value.dtype == "float" or value.form == "string":
        return updated
    is_index = value.form != "tensor" and _is_used_as_integer(context, original)
    if not is_index and (value.dtype is None or not context.has_classic_division):
        if is_known or value.dtype == "int":
            message = "Python 2 rounded this down if both sides were integers; if so, write //"
            context.report(original, "check", "python2-division", message)
        return updated
    if not is_index and (not is_known or value.is_from_callers):
        why = (
            "the calls in this file pass integers" if is_known else "0.x code is taken for Python 2"
        )
        message = f"kept as integer division, as {why}; if it ran on Python 3, pass --python 3"
        context.report(
            original,
            "check",
            "python2-division",
            message.partition(";")[0] if is_known else message,
        )
    else:
        context.report(original, "changed", "python2-division", "kept as integer division")
    versions = context.versions_at(original)
    if value.form == "tensor" and V0 in versions and not value.is_nonnegative:
        if V1 not in versions:
            return _as_call(context, "truncatediv", updated)
        context.report(original, "check", "truncating-division", _TRUNCATED["FloorDivide"])
    floor = cst.FloorDivideAssign if isinstance(updated, cst.AugAssign) else cst.FloorDivide
    spacing = {
        side: getattr(updated.operator, side) for side in ("whitespace_before", "whitespace_after")
    }
    return updated.with_changes(operator=floor(**spacing))


for _type in (cst.BinaryOperation, cst.AugAssign):
    on_node(_type, lambda node: _kind(node) in _TRUNCATED)(_truncating)
    on_node(_type, lambda node: _kind(node) == "Divide")(_classic)
