"""``tf.flags`` became Abseil's in 1.5: it is stricter, and its private members differ."""

import re

import libcst as cst

from ...analysis.tree import call_of, code_of, with_keyword
from ...catalog.api import V0, V2
from ...rewrite.calls import Argument, Call
from ...rewrite.context import Context
from ...rewrite.rule import attribute_named, method_named, on_call, on_node

_KINDS = ("string", "integer", "float", "boolean", "bool")
_DEFINITIONS = [
    f"{module}.DEFINE_{kind}" for module in ("tf.flags", "tf.app.flags") for kind in _KINDS
]
# Abseil and TensorFlow define these themselves.
_COUNT = re.compile(r"size|num|dim|epoch|step|iter|layer|len|units|every")
_TAKEN = re.compile(r"log_dir|v|verbosity|(also)?logtostderr|pdb|profile_file|test_(src|tmp)dir")


def _has_other_type(call: Call, kind: str, default: Argument) -> bool:
    """argparse left a default as it was given, and Abseil converts or refuses it."""
    value, text = call.value("default_value", "default"), code_of(default.node.value)
    if kind == "string":
        return value.form in ("number", "list") or text in ("True", "False")
    if kind == "float":
        # That ended in 1.5, which the text seldom shows; but a count is of no use as a float.
        is_count = _COUNT.search(code_of(call.arguments[0].node.value))
        stays_whole = is_count or call.context.plan.versions == {V0}
        return value.form == "list" or (value.dtype == "int" and bool(stays_whole))
    return value.form == "list" or (kind == "integer" and value.form == "string")


@on_call(*_DEFINITIONS)
def definition(call: Call) -> None:
    name, default = call.get("flag_name", "name"), call.get("default_value", "default")
    if not call.target or not call.is_old_text or not name or not default:
        return
    kind = call.name.rpartition("_")[2]
    is_infinite = code_of(default.node.value).lower().endswith(".inf")
    if kind == "integer" and (
        is_infinite or call.value("default_value", "default").dtype == "float"
    ):
        call.target = call.target.replace("DEFINE_integer", "DEFINE_float")
    elif _TAKEN.fullmatch(code_of(name.node.value).strip("'\"")):
        call.set("allow_override", cst.Name("True"))
        call.report("changed", "flags", "Abseil has a flag of this name, which this one replaces")
    elif len(call.positional) == 3 and _has_other_type(call, kind, default):
        define = call.context.spell(call.target, call.reference)
        call.arguments.insert(0, Argument(None, cst.Arg(define)))
        call.target, call.signature = "inline.define_flag", None
        call.report("changed", "flags", "the default keeps its own type, as it did")


@on_node(cst.Module)
def open_namespace(context: Context, original: cst.Module, updated: cst.Module) -> cst.CSTNode:
    if context.plan.habits.adds_flags and V2 not in context.plan.versions:
        references = context.bindings.references.items()
        node = next((node for node, found in references if ".flags.FLAGS" in found.name), None)
        if node and not context.survey.imports_compat:
            message = "the program sets attributes that are not flags, which FLAGS allows again"
            context.set_up("_open_flags", node, "flags", message)
    return updated


def _is_flags(context: Context, node: cst.BaseExpression) -> bool:
    return (context.receivers.origin(node) or "").endswith("flags.FLAGS")


def _told_at_run_time(
    context: Context, owner: cst.BaseExpression, updated: cst.BaseExpression
) -> cst.BaseExpression:
    """Return an owner that may be FLAGS in a form that has the old members if it is."""
    is_done = isinstance(owner, cst.Call) and code_of(owner.func).startswith("_with_old_members")
    if is_done or context.receivers.origin(owner) is not None:
        return updated
    message = "if this is FLAGS, _with_old_members gives it the private members that it had"
    context.report(owner, "changed", "flags", message)
    return call_of(context.spell("inline.with_old_members"), updated)


@on_node(cst.Call, when=method_named("_parse_flags"), trigger="_parse_flags")
def parse_flags(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    if original.args or V2 in context.plan.versions:
        return updated
    was, owner = (cst.ensure_type(node.func, cst.Attribute).value for node in (original, updated))
    if not _is_flags(context, was):
        owner = _told_at_run_time(context, was, owner)
        return updated.with_changes(func=updated.func.with_changes(value=owner))
    context.report(original, "changed", "flags", "flags are parsed by calling FLAGS")
    known_only = with_keyword(cst.Arg(cst.Name("True")), "known_only")
    return cst.Call(owner, [cst.Arg(context.spell("sys.argv")), known_only])


def _values(context: Context, original: cst.CSTNode) -> cst.Call:
    context.report(original, "changed", "flags", "_FlagValues holds the values that __flags held")
    return call_of(context.spell("inline.FlagValues"))


@on_node(cst.Attribute, when=attribute_named("__flags"), trigger="__flags")
def flag_values(context: Context, original: cst.Attribute, updated: cst.Attribute) -> cst.CSTNode:
    if V2 in context.plan.versions or code_of(original.value) == "self":
        return updated
    reads_objects = re.search(r"\.value\b", context.code) and "_parse_flags" not in context.code
    if reads_objects and context.plan.versions != {V0}:
        message = "__flags held values until 1.5, and Flag objects since; see flag_values_dict()"
        context.report(original, "check", "flags", message)
        return updated
    if not _is_flags(context, original.value):
        if isinstance(context.tree.parents[original], cst.AssignTarget):
            return updated
        return updated.with_changes(value=_told_at_run_time(context, original.value, updated.value))
    return _values(context, original)


def _namespace_owner(node: cst.BaseExpression) -> cst.BaseExpression | None:
    """Return the ``x`` of ``x.__dict__`` or ``vars(x)``."""
    match node:
        case cst.Attribute(value=owner, attr=cst.Name(value="__dict__")):
            return owner
        case cst.Call(func=cst.Name(value="vars"), args=[cst.Arg(value=owner)]):
            return owner
    return None


@on_node(
    cst.Subscript,
    when=lambda node: isinstance(getattr(node.slice[0].slice, "value", None), cst.SimpleString),
)
def flag_dictionary(
    context: Context, original: cst.Subscript, updated: cst.Subscript
) -> cst.CSTNode:
    key = code_of(original.slice[0])[1:-1]
    was, owner = _namespace_owner(original.value), _namespace_owner(updated.value)
    if key not in ("__flags", "__parsed") or not was or not owner or V2 in context.plan.versions:
        return updated
    is_set = isinstance(context.tree.parents[original], cst.AssignTarget)
    if not _is_flags(context, was):
        if not is_set:
            return updated.deep_replace(owner, _told_at_run_time(context, was, owner))
        if context.receivers.origin(was) is None:
            message = f"if this is FLAGS, it has no {key} to replace; set each flag as an attribute"
            context.report(original, "check", "unknown-receiver", message)
        return updated
    if is_set:
        message = f"FLAGS has no {key} to replace; set each flag as an attribute"
        context.report(original, "manual", "flags", message)
        return updated
    if key == "__flags":
        return _values(context, original)
    context.report(original, "changed", "flags", "__parsed is now is_parsed()")
    return call_of(context.spell("tf.compat.v1.flags.FLAGS.is_parsed"))
