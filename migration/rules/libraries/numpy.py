"""Arrays that NumPy no longer makes: ragged, from a string, or of an abstract type."""

import libcst as cst

from ...analysis.tree import call_of, code_of
from ...analysis.values import argument_of
from ...rewrite.calls import Call
from ...rewrite.context import Context
from ...rewrite.rule import attribute_named, method_named, on_call, on_node

_ARRAY_MAKERS = ("np.array", "np.asarray")
# Each function, and the place of the argument that it makes an array of.
_TAKE_ROWS = {"np.save": 1, "np.transpose": 0, "np.shape": 0}
_TAKE_ROWS |= {"np.random.permutation": 0, "np.random.choice": 0}
_RAGGED = "if these rows differ in shape, NumPy now refuses them; this makes objects, as it did"


@on_call("np.fromstring")
def array_from_bytes(call: Call) -> None:
    if not call.get("sep") and len(call.arguments) < 4 and not call.has_stars:
        call.target = "inline.from_bytes"


def _may_be_ragged(context: Context, rows: cst.BaseExpression) -> bool:
    value, made = context.values.of(rows), context.values.definition(rows)
    if value.dtype or value.form not in (None, "list"):
        return False
    if isinstance(made, cst.List | cst.Tuple) and made.elements:
        items = [element.value for element in made.elements]
        return len(items) > 2 and not any(
            context.values.of(item).form == "number" for item in items
        )
    if isinstance(made, cst.Call):
        return "zip(" in code_of(made) or "sample(" in code_of(made)
    return isinstance(made, cst.Name | cst.Attribute | cst.List | cst.ListComp)


@on_node(cst.Call, when=method_named("array", "asarray"), trigger=r"\.(as)?array\(")
def ragged_array(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    if (
        not context.has_old_libraries
        or context.receivers.name_of(original.func) not in _ARRAY_MAKERS
    ):
        return updated
    if len(original.args) != 1 or original.args[0].keyword or original.args[0].star:
        return updated
    if not _may_be_ragged(context, original.args[0].value):
        return updated
    context.report(original, "changed", "ragged-array", _RAGGED)
    return updated.with_changes(func=context.spell("inline.ragged_array"))


@on_call(*_TAKE_ROWS)
def ragged_rows(call: Call) -> None:
    """These make an array of a list themselves."""
    context, place = call.context, _TAKE_ROWS[call.name]
    rows = call.positional[place] if len(call.positional) > place else None
    if not context.has_old_libraries or not rows or not rows.original:
        return
    made = context.values.definition(rows.original)
    is_list = isinstance(made, cst.List | cst.ListComp) or "sample(" in code_of(made)
    if is_list and _may_be_ragged(context, rows.original):
        array = call_of(context.spell("inline.ragged_array"), rows.node.value)
        rows.node = rows.node.with_changes(value=array)
        call.report("changed", "ragged-array", _RAGGED)


@on_node(cst.Call, when=method_named("array"), trigger=r"copy *= *False")
def copy_if_needed(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    copy = argument_of(updated, None, "copy")
    is_numpy = context.receivers.name_of(original.func) == "np.array"
    gets_numpy_2 = context.has_old_libraries and context.plan.libraries is None
    if not (gets_numpy_2 and is_numpy and copy and code_of(copy) == "False"):
        return updated
    context.report(original, "changed", "arguments", "copy=False now fails if a copy is needed")
    return updated.deep_replace(copy, cst.Name("None"))


@on_node(
    cst.Attribute, when=attribute_named("integer", "floating"), trigger=r"\.(integer|floating)\b"
)
def abstract_dtype(
    context: Context, original: cst.Attribute, updated: cst.Attribute
) -> cst.CSTNode:
    reference, argument = context.bindings.references.get(original), context.tree.parents[original]
    if not reference or not reference.name.startswith("np.") or not isinstance(argument, cst.Arg):
        return updated
    function = code_of(context.tree.parents[argument].func).rpartition(".")[2]  # type: ignore[attr-defined]
    makers = ("astype", "array", "asarray", "zeros", "ones", "empty", "full", "arange", "ndarray")
    if function not in makers and not function.endswith("_like"):
        return updated
    concrete = "int_" if original.attr.value == "integer" else "float64"
    context.report(original, "changed", "renamed", f"as a dtype, {reference.name} is np.{concrete}")
    return updated.with_changes(attr=cst.Name(concrete))


@on_node(cst.Attribute, when=attribute_named("bool", "long"), trigger=r"\.(bool|long)\b")
def builtin_alias(context: Context, original: cst.Attribute, updated: cst.Attribute) -> cst.CSTNode:
    """NumPy 2 has these names again, but the 1.26 that `port` keeps has not."""
    is_numpy = context.receivers.name_of(original) in ("np.bool", "np.long")
    if not is_numpy or (context.plan.libraries or {}).get("numpy", (2,)) >= (2,):
        return updated
    builtin = "bool" if original.attr.value == "bool" else "int"
    context.report(original, "changed", "renamed", f"np.{original.attr.value} was {builtin}")
    return cst.Name(builtin, updated.lpar, updated.rpar)
