"""What pandas has removed or changed since 0.25."""

import re

import libcst as cst

from ...analysis.tree import call_of, code_of, with_keyword
from ...analysis.values import argument_of
from ...catalog import api
from ...rewrite.calls import Call
from ...rewrite.context import Context
from ...rewrite.rule import attribute_named, method_named, on_call, on_node

_PANDAS = r"\bpandas\b"
# The second parameter of each was the axis, which must be named now.
_AXIS_POSITIONS = {"drop": 1, "dropna": 0, "any": 0, "sort_values": 1, "sort_index": 0}


def _is_frame(context: Context, member: cst.BaseExpression, edit: str = "") -> bool:
    """Tell whether a member's owner comes from pandas. With ``edit``, a doubt counts as yes."""
    attribute = cst.ensure_type(member, cst.Attribute)
    if api.is_within(context.receivers.root(attribute.value) or "", "pandas"):
        return True
    imports_pandas = any(api.is_within(name, "pandas") for name in context.imported_names)
    return bool(edit) and imports_pandas and context.may_edit_member(attribute, ("pandas",), edit)


def _renamed(call: cst.Call, method: str, *arguments: cst.Arg) -> cst.Call:
    return call.with_changes(func=call.func.with_changes(attr=cst.Name(method)), args=arguments)


@on_node(cst.Call, when=method_named("as_matrix", "get_values"), trigger=_PANDAS)
def as_matrix(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    if not _is_frame(context, original.func, "call .to_numpy()"):
        return updated
    member = cst.ensure_type(updated.func, cst.Attribute)
    context.report(original, "changed", "renamed", f".{member.attr.value}() is now .to_numpy()")
    if columns := argument_of(updated, 0, "columns"):
        chosen = cst.Subscript(member.value, [cst.SubscriptElement(cst.Index(columns))])
        updated = updated.with_changes(func=member.with_changes(value=chosen))
    return _renamed(updated, "to_numpy", with_keyword(cst.Arg(cst.Name("True")), "copy"))


@on_node(cst.Call, when=method_named(*_AXIS_POSITIONS), trigger=_PANDAS)
def positional_axis(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    method = cst.ensure_type(original.func, cst.Attribute).attr.value
    arguments, position = list(updated.args), _AXIS_POSITIONS[method]
    positional = [argument for argument in arguments if not argument.keyword]
    if len(positional) != position + 1 or code_of(positional[-1].value) not in ("0", "1"):
        return updated
    # NumPy's arrays have `any` too, and take the axis by name as well.
    if not _is_frame(context, original.func, "name the axis" * (method != "any")):
        return updated
    context.report(original, "changed", "arguments", f".{method}() takes its axis by name")
    arguments[position] = with_keyword(arguments[position], "axis")
    return updated.with_changes(args=arguments)


@on_node(cst.Call, when=method_named("append"), trigger=_PANDAS)
def appended_rows(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    """A list's ``append`` returns nothing, so a result that is kept points to pandas."""
    owner = cst.ensure_type(original.func, cst.Attribute).value
    is_kept = isinstance(context.tree.parents[original], cst.Assign | cst.Attribute | cst.Return)
    if not is_kept or context.receivers.name_of(owner):
        return updated
    if not _is_frame(context, original.func, "use pandas.concat"):
        return updated
    context.report(original, "changed", "renamed", ".append() of pandas is gone")
    first = cst.Arg(cst.ensure_type(updated.func, cst.Attribute).value)
    return updated.with_changes(func=context.spell("inline.appended"), args=[first, *updated.args])


@on_node(cst.Attribute, when=attribute_named("ix"), trigger=_PANDAS)
def mixed_index(context: Context, original: cst.Attribute, updated: cst.Attribute) -> cst.CSTNode:
    is_indexed = isinstance(context.tree.parents[original], cst.Subscript)
    if not is_indexed or code_of(original.value) == "self":
        return updated
    if not _is_frame(context, original, "use .loc or .iloc"):
        return updated
    context.report(original, "changed", "renamed", ".ix is gone; this takes labels or positions")
    return call_of(context.spell("inline.LabelsOrPositions"), updated.value)


@on_call("pandas.get_dummies")
def dummies_as_numbers(call: Call) -> None:
    if call.context.has_old_libraries and not call.get("dtype") and not call.has_stars:
        call.set("dtype", cst.SimpleString('"uint8"'))


@on_call("pandas.read_csv", "pandas.read_table")
def reader_options(call: Call) -> None:
    def is_set(name: str, value: str) -> bool:
        argument = call.get(name)
        return argument is not None and code_of(argument.node.value) == value

    if is_set("delim_whitespace", "True"):
        call.drop("sep", "delimiter")
        call.set("sep", cst.SimpleString(r'r"\s+"'), replacing=call.get("delim_whitespace"))
    if is_set("error_bad_lines", "False"):
        action = '"skip"' if is_set("warn_bad_lines", "False") else '"warn"'
        call.drop("warn_bad_lines")
        call.set("on_bad_lines", cst.SimpleString(action), replacing=call.get("error_bad_lines"))
    if is_set("squeeze", "True"):
        call.drop("squeeze")
        call.wrapper = "inline.squeezed"


@on_node(cst.Call, when=method_named("replace"), trigger=r"\.str\.replace\(")
def replaced_pattern(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    pattern = getattr(argument_of(original, 0, "pat"), "evaluated_value", "")
    is_pattern = len(pattern) > 1 and re.search(r"[][\\^$.|?*+(){}]", str(pattern))
    if not (context.has_old_libraries and is_pattern) or len(original.args) != 2:
        return updated
    if not code_of(original.func).endswith(".str.replace"):
        return updated
    context.report(original, "changed", "arguments", "until pandas 2 this was a regular expression")
    return updated.with_changes(
        args=[*updated.args, with_keyword(cst.Arg(cst.Name("True")), "regex")]
    )
