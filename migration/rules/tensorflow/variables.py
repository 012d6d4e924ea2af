"""Initializers, variable scopes and moving statistics."""

import re

import libcst as cst

from ...analysis.tree import call_of, code_of
from ...catalog.api import V0, V2
from ...rewrite.calls import Call
from ...rewrite.context import Context
from ...rewrite.rule import method_named, on_call, on_node

# Keras makes resource variables now, whose truth is that of their values.
_WEIGHT_MAKER = re.compile(r"^self\.add_weight$|^(K|(keras\.)?backend)\.variable$")


@on_call("tf.zeros_initializer", "tf.ones_initializer")
def constant_from_shape(call: Call) -> None:
    """Given a shape, these returned the tensor itself: zeros up to 0.12, ones up to 0.11."""
    first = call.arguments[0] if call.arguments else None
    if first is None:
        return
    is_shape = first.parameter == "shape" or (
        not first.node.keyword and call.value(first.parameter or "").form in ("list", "shape")
    )
    if is_shape and not code_of(first.node.value).rpartition(".")[2].startswith(("float", "int")):
        call.use(call.name.removeprefix("tf.").removesuffix("_initializer"))
        call.signature = None


def _is_weight(context: Context, node: cst.BaseExpression) -> bool:
    """Tell whether a name or a field holds a variable, or else None."""
    sources = [source for source in context.values.sources(node) if not _is_none(source)]
    return bool(sources) and all(
        isinstance(source, cst.Call) and _WEIGHT_MAKER.search(code_of(source.func))
        for source in sources
    )


def _is_none(node: cst.BaseExpression | None) -> bool:
    return isinstance(node, cst.Name) and node.value == "None"


@on_node(cst.If, cst.IfExp, when=lambda node: isinstance(node.test, cst.Attribute | cst.Name))
def truth_of_weight(context: Context, original: cst.If, updated: cst.If) -> cst.CSTNode:
    if V2 in context.plan.versions or not _is_weight(context, original.test):
        return updated
    context.report(original.test, "changed", "renamed", "a variable was true, whatever it held")
    return updated.with_changes(test=cst.parse_expression(f"{code_of(updated.test)} is not None"))


@on_call("tf.random_uniform_initializer")
def uniform_upper_bound(call: Call) -> None:
    if call.native and call.version != V2 and not call.get("maxval"):
        call.set("maxval", cst.Float("1.0"))


@on_call("tf.get_variable")
def default_initializer(call: Call) -> None:
    """It was uniform_unit_scaling, and is glorot_uniform."""
    is_lookup = not call.get("shape") or call.get("initializer") or call.has_stars
    dtype = call.get("dtype")
    if call.context.plan.versions != {V0} or is_lookup:
        return
    if not dtype or not re.search("int|bool|string", code_of(dtype.node.value)):
        call.set("initializer", call_of(call.context.spell("inline.default_initializer")))
        message = "without an initializer of the scope's, the variable starts as it did in 0.12"
        call.report("changed", "default-initializer", message)


def _is_before_1_4(context: Context) -> bool:
    return (1, 0) <= (context.plan.libraries or {}).get("tensorflow", ()) < (1, 4)


@on_node(cst.Module)
def unfused_slim(context: Context, original: cst.Module, updated: cst.Module) -> cst.CSTNode:
    """Slim's function is also passed around, and takes its arguments from scopes."""
    for node, found in context.bindings.references.items() if _is_before_1_4(context) else ():
        if re.fullmatch(r"tf\.contrib\..*(\.batch_norm|\.nets\b.*)", found.name):
            message = "until 1.4, batch_norm was not fused, and kept another variance"
            context.set_up("_unfuse_batch_norm", node, "arguments", message)
    return updated


@on_call(
    "tf.contrib.layers.batch_norm", "tf.contrib.slim.batch_norm", "tf.layers.batch_normalization"
)
def unfused_batch_norm(call: Call) -> None:
    """The fused kernel, the default since 1.4, feeds the moving average another variance."""
    is_early = call.version == V0 or ("contrib" not in call.name and _is_before_1_4(call.context))
    if is_early and not call.get("fused"):
        call.set("fused", cst.Name("False"))


@on_call("tf.layers.batch_normalization", "tf.layers.BatchNormalization", "tf.nn.fused_batch_norm")
def least_epsilon(call: Call) -> None:
    epsilon = call.get("epsilon")
    given = (
        call.context.values.definition(epsilon.original) if epsilon and epsilon.original else None
    )
    if given and call.is_old_text and getattr(given, "evaluated_value", 0) < 1.001e-5:
        message = "fused batch normalization raised an epsilon below 1.001e-5 to that"
        call.context.set_up("_keep_least_epsilon", call.original, "arguments", message)


@on_node(cst.Call, when=method_named("ref"))
def variable_reference(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    if original.args or context.plan.versions != {V0} or not context.tensor_scopes:
        return updated
    member = cst.ensure_type(original.func, cst.Attribute)
    if not context.may_edit_member(member, ("tf",), "call ._ref()"):
        return updated
    context.report(original, "changed", "renamed", "a variable's .ref() is now ._ref()")
    return updated.with_changes(func=updated.func.with_changes(attr=cst.Name("_ref")))


def _is_variable_type(node: cst.CSTNode) -> bool:
    return isinstance(node, cst.SimpleString) and node.value[1:-1] == "Variable"


def _names_operations(context: Context) -> bool:
    """Tell whether old code looks at the types of operations, as a device function does."""
    is_old = V0 in context.plan.versions and V2 not in context.plan.versions
    looks = re.search(r"\bop\.type\b|node_def\.op\b|ps_ops", context.code)
    return is_old and bool(looks) and "VariableV2" not in context.code


_VARIABLE_OP = 'a variable\'s operation was "Variable" in 0.12, and is "VariableV2"'


@on_node(
    cst.ComparisonTarget,
    when=lambda node: _is_variable_type(node.comparator),
    trigger="op.type|_def.op",
)
def variable_type_test(
    context: Context, original: cst.ComparisonTarget, updated: cst.ComparisonTarget
) -> cst.CSTNode:
    operator = {cst.Equal: cst.In, cst.NotEqual: cst.NotIn}.get(type(original.operator))
    if not operator or not _names_operations(context):
        return updated
    context.report(original.comparator, "changed", "variable-op", _VARIABLE_OP)
    return cst.ComparisonTarget(operator(), cst.parse_expression('("Variable", "VariableV2")'))


@on_node(
    cst.List,
    cst.Tuple,
    cst.Set,
    when=lambda node: any(_is_variable_type(element.value) for element in node.elements),
)
def variable_type_list(context: Context, original: cst.List, updated: cst.List) -> cst.CSTNode:
    if not _names_operations(context):
        return updated
    context.report(original, "changed", "variable-op", _VARIABLE_OP)
    newer = cst.Element(cst.SimpleString('"VariableV2"'))
    return updated.with_changes(elements=[newer, *updated.elements])
