"""``tf.flags`` became Abseil's in 1.5: it is stricter, and its private members differ."""

import libcst as cst

from ..api import V2
from ..calls import Call
from ..context import Context
from ..tree import call_of, code_of, with_keyword
from .registry import attribute_named, method_named, on_call, on_node


@on_call("tf.flags.DEFINE_integer", "tf.app.flags.DEFINE_integer")
def fractional_default(call: Call) -> None:
    default = call.get("default_value", "default")
    is_infinite = default and code_of(default.node.value).lower().endswith(".inf")
    if call.target and (is_infinite or call.value("default_value", "default").dtype == "float"):
        call.target = call.target.replace("DEFINE_integer", "DEFINE_float")


@on_node(cst.Call, method_named("_parse_flags"))
def parse_flags(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    if original.args or V2 in context.plan.versions:
        return updated
    context.report(original, "changed", "flags", "flags are parsed by calling FLAGS")
    owner = cst.ensure_type(updated.func, cst.Attribute).value
    known_only = with_keyword(cst.Arg(cst.Name("True")), "known_only")
    return cst.Call(owner, [cst.Arg(context.spell("sys.argv")), known_only])


@on_node(cst.Attribute, attribute_named("__flags"))
def flag_values(context: Context, original: cst.Attribute, updated: cst.Attribute) -> cst.CSTNode:
    if V2 in context.plan.versions or not code_of(original.value).lower().endswith("flags"):
        return updated
    if any(node.attr.value == "value" for node in context.tree.all(cst.Attribute)) and not any(
        node.attr.value == "_parse_flags" for node in context.tree.all(cst.Attribute)
    ):
        message = "__flags held values until 1.5, and Flag objects since; see flag_values_dict()"
        context.report(original, "check", "flags", message)
        return updated
    context.report(original, "changed", "flags", "__flags is now flag_values_dict()")
    return call_of(updated.with_changes(attr=cst.Name("flag_values_dict")))
