"""Casts, scopes, shapes and the methods of tensors."""

import libcst as cst

from ...analysis.integers import looks_like_float, looks_like_size, may_reach_a_shape
from ...analysis.tree import call_of, code_of, in_parentheses
from ...catalog import api
from ...catalog.api import V0, V2
from ...rewrite.calls import Call
from ...rewrite.context import Context
from ...rewrite.rule import attribute_named, function_named, on_call, on_node

_CASTS = {
    "tf.to_float": "float32",
    "tf.to_double": "float64",
    **{
        f"tf.to_{dtype}": dtype
        for dtype in ("int32", "int64", "bfloat16", "complex64", "complex128")
    },
}


@on_call(*api.table("renames")["current_calls"])
def current_function(call: Call) -> None:
    """These deprecated functions have a successor on compat.v1 too, with other parameters."""
    if call.is_old_text and not call.native and not call.has_stars:
        call.target = api.COMPAT + api.table("renames")["current_calls"][call.name][2:]


@on_call(*_CASTS)
def cast(call: Call) -> None:
    if (call.target or "").endswith(".cast"):
        call.set("dtype", call.context.tf(_CASTS[call.name]))
        if len(call.arguments) == 2 and not call.arguments[0].node.keyword:
            call.arguments[1].node = cst.Arg(call.arguments[1].node.value)


@on_call("tf.name_scope", "tf.op_scope")
def name_scope(call: Call) -> None:
    name, default = call.get("name"), call.get("default_name")
    if not call.native or not name:
        return
    if default:
        either = in_parentheses(name.node.value), cst.Or(), in_parentheses(default.node.value)
        name.node = name.node.with_changes(value=cst.BooleanOperation(*either))
    call.drop("default_name", "values")


@on_call("tf.nn.conv2d_transpose", "tf.nn.deconv2d")
def static_batch_size(call: Call) -> None:
    if call.is_old_text and not call.context.plan.is_native:
        call.wrapper = "inline.with_output_shape"
        message = "the result's static shape now takes its batch size from the input; this keeps it"
        call.context.report(call.original, "changed", "static-shape", message)


@on_node(cst.BinaryOperation, when=lambda node: isinstance(node.operator, cst.Divide))
def quotient_as_size(
    context: Context, original: cst.BinaryOperation, updated: cst.BaseExpression
) -> cst.CSTNode:
    is_true_division = isinstance(getattr(updated, "operator", None), cst.Divide)
    if not is_true_division or not context.is_old_code or not context.tensor_scopes:
        return updated
    sides = (original.left, original.right)
    values = [context.values.of(side) for side in sides]
    if any(value.form in ("tensor", "array") or value.dtype == "float" for value in values):
        return updated
    is_of_counts = any(map(looks_like_size, sides)) and not any(map(looks_like_float, sides))
    if is_of_counts and may_reach_a_shape(context.tree, original):
        message = "if this is a size, TensorFlow 1 took it as a float; a helper keeps that"
        context.set_up("_take_whole_floats_as_sizes", original, "static-shape", message)
    return updated


@on_node(cst.Arg, when=lambda node: getattr(node.keyword, "value", "") == "num_parallel_calls")
def parallel_calls(context: Context, original: cst.Arg, updated: cst.Arg) -> cst.CSTNode:
    is_tensor = context.values.of(original.value).form == "tensor"
    if not is_tensor or not context.is_old_code or "int64" in code_of(original.value):
        return updated
    context.report(original, "changed", "arguments", "num_parallel_calls no longer takes an int32")
    return updated.with_changes(
        value=call_of(context.tf("cast"), updated.value, context.tf("int64"))
    )


@on_call(*api.table("renames")["changed_numbers"])
def other_numbers(call: Call) -> None:
    row = api.table("renames")["changed_numbers"][call.name]
    if call.is_old_text and call.version == row["version"]:
        call.report("check", "numbers-changed", f"in {call.version}, {call.name} {row['then']}")


@on_call("tf.image.resize_images")
def separate_height_and_width(call: Call) -> None:
    """Before 0.11 the size was two arguments."""
    height, width = call.get("size", "new_height"), call.get("method", "new_width")
    if not height or not width:
        return
    is_number = call.value("size").form == "number"
    is_pair = call.value("size").form in ("list", "shape", "tensor")
    is_method = "ResizeMethod" in code_of(width.node.value) or width.node.keyword
    is_large = isinstance(width.node.value, cst.Integer) and width.node.value.evaluated_value > 3
    if height.parameter == "new_height" or is_number or is_large:
        size = cst.List([cst.Element(height.node.value), cst.Element(width.node.value)])
        call.arguments.remove(width)
        call.set("size", size, replacing=height)
        if (later := call.get("align_corners")) and not later.node.keyword:
            later.parameter = "method"
    elif (
        call.version == V0
        and not is_pair
        and not is_method
        and not isinstance(height.node.value, cst.List)
    ):
        message = "before 0.11 these were a height and a width; if so, pass [height, width]"
        call.context.report(call.original, "check", "resize-size", message)


@on_node(cst.Attribute, when=attribute_named("value"))
def dimension_value(
    context: Context, original: cst.Attribute, updated: cst.Attribute
) -> cst.CSTNode:
    value = context.values.of(original.value)
    is_old = context.plan.is_native and not context.survey.imports_compat and context.tensor_scopes
    if not is_old or not value.is_dimension or value.form != "number":
        return updated
    context.report(original, "changed", "dimension-value", "a shape's items are plain integers now")
    return (
        updated.value.with_changes(lpar=updated.lpar, rpar=updated.rpar)
        if updated.lpar
        else updated.value
    )


_MEMBERS = {
    ("sparse", "shape"): "dense_shape",
    ("tensor_array", "pack"): "stack",
    ("tensor_array", "unpack"): "unstack",
}


@on_node(cst.Attribute, when=attribute_named(*(name for _, name in _MEMBERS)))
def renamed_member(
    context: Context, original: cst.Attribute, updated: cst.Attribute
) -> cst.CSTNode:
    old, versions = original.attr.value, context.versions_at(original)
    form = context.values.of(original.value).form if V0 in versions else None
    call = context.tree.parents[original]
    if old != "shape" and V2 not in versions and "TensorArray" in context.code:
        # A loop hands its TensorArray back untyped.
        is_call = isinstance(call, cst.Call) and call.func is original
        if is_call and len(call.args) == (old == "unpack"):  # type: ignore[attr-defined]
            edit = f"call .{_MEMBERS['tensor_array', old]}()"
            form = "tensor_array" if context.may_edit_member(original, ("tf",), edit) else None
    new = _MEMBERS.get((form or "", old))
    if not new:
        return updated
    if old == "shape" and versions != {V0}:
        message = "in 0.12 a SparseTensor's shape was the tensor that is now dense_shape"
        context.report(original, "check", "ambiguous-version", message)
        return updated
    context.report(original, "changed", "renamed", f".{old} is now .{new}")
    return updated.with_changes(attr=cst.Name(new))


@on_node(
    cst.Comparison,
    when=lambda node: isinstance(node.comparisons[0].operator, cst.Equal | cst.NotEqual),
)
def tensor_equality(
    context: Context, original: cst.Comparison, updated: cst.Comparison
) -> cst.CSTNode:
    if context.plan.is_native and V2 not in context.plan.versions:
        sides = (original.left, original.comparisons[0].comparator)
        if any(context.values.of(side).form == "tensor" for side in sides):
            message = "== on tensors compared identity, and now compares elements; `is` keeps it"
            context.report(original, "check", "tensor-equality", message)
    return updated


def _whose_type(node: cst.BaseExpression) -> cst.BaseExpression | None:
    if isinstance(node, cst.Call) and function_named("type")(node) and len(node.args) == 1:
        return node.args[0].value
    return (
        node.value if isinstance(node, cst.Attribute) and node.attr.value == "__class__" else None
    )


def _listed(node: cst.BaseExpression) -> list[cst.BaseExpression]:
    is_several = isinstance(node, cst.List | cst.Tuple | cst.Set)
    return [each.value for each in node.elements] if is_several else [node]  # type: ignore[attr-defined]


@on_node(
    cst.Comparison,
    when=lambda node: len(node.comparisons) == 1 and _whose_type(node.left) is not None,
    trigger=r"\b(type\(|__class__).*\b(Tensor|Variable)\b",
)
def exact_type(context: Context, original: cst.Comparison, updated: cst.Comparison) -> cst.CSTNode:
    """A graph's tensors and variables now belong to subclasses, so such a test is never true."""
    found = map(context.bindings.references.get, _listed(original.comparisons[0].comparator))
    names = [each and api.public_name(each.name) for each in found]
    # In eager code the test has always been false for a variable, and for a tensor with a value.
    moved = {"tf.Tensor"} if context.plan.is_native else {"tf.Tensor", "tf.Variable"}
    value, test = _whose_type(updated.left), updated.comparisons[0]
    if moved.isdisjoint(names) or not value:
        return updated
    message = "a graph's tensors and variables now belong to subclasses"
    if not moved.issuperset(names):
        context.report(original, "check", "renamed", f"{message}; test them with isinstance")
        return updated
    kinds = _listed(test.comparator)
    either = kinds[0] if len(kinds) == 1 else cst.Tuple([cst.Element(each) for each in kinds])
    if context.plan.is_native:
        result: cst.BaseExpression = call_of(context.tf("is_symbolic_tensor"), value)
    else:
        result = call_of(cst.Name("isinstance"), value, either)
    if isinstance(test.operator, cst.IsNot | cst.NotEqual | cst.NotIn):
        result = cst.UnaryOperation(cst.Not(), result)
    context.report(original, "changed", "renamed", message)
    return result.with_changes(lpar=updated.lpar, rpar=updated.rpar)


@on_node(cst.Call, when=function_named("getattr"))
def name_in_string(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    owner = context.bindings.references.get(original.args[0].value) if original.args else None
    if (
        owner
        and api.is_within(owner.name, "tf")
        and not context.survey.imports_compat
        and V2 not in context.versions_at(original)
    ):
        message = f"a name looked up in {owner.name} at run time is not ported; see that it exists"
        context.report(original, "check", "dynamic-name", message)
    return updated
