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
_FILLS = {"ffill": "ffill", "pad": "ffill", "bfill": "bfill", "backfill": "bfill"}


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


@on_node(cst.Call, when=method_named("applymap"), trigger=_PANDAS)
def applymap(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    if code_of(original.func).endswith("style.applymap"):
        return updated
    if not _is_frame(context, original.func, "call .map()"):
        return updated
    context.report(original, "changed", "renamed", ".applymap() is now .map()")
    return _renamed(updated, "map", *updated.args)


@on_node(cst.Call, when=method_named("fillna"), trigger=_PANDAS)
def fill_method(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    method = argument_of(updated, None, "method")
    name = _FILLS.get(getattr(method, "evaluated_value", ""))
    if not name or not _is_frame(context, original.func, f"call .{name}()"):
        return updated
    context.report(original, "changed", "renamed", f"fillna(method=) is now .{name}()")
    others = [argument for argument in updated.args if argument.value is not method]
    return _renamed(
        updated, name, *(a.with_changes(comma=cst.MaybeSentinel.DEFAULT) for a in others)
    )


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


def _is_written_to(context: Context, use: cst.CSTNode) -> bool:
    parents = context.tree.parents
    outer = parents[use]
    if isinstance(outer, cst.Arg):
        return code_of(getattr(parents[outer], "func", outer)).endswith("random.shuffle")
    is_item = False
    while isinstance(outer, cst.Subscript) and outer.value is use:
        use, outer, is_item = outer, parents[outer], True
    if isinstance(outer, cst.AugAssign):
        return outer.target is use
    return is_item and isinstance(outer, cst.AssignTarget)


@on_node(cst.Attribute, when=attribute_named("values"), trigger=_PANDAS)
def read_only_values(
    context: Context, original: cst.Attribute, updated: cst.Attribute
) -> cst.CSTNode:
    names = [name for name in context.tree.targets_of(original) if isinstance(name, cst.Name)]
    uses = (
        use
        for use in context.tree.all(cst.Name)
        if any(use.value == name.value and use is not name for name in names)
        and context.tree.scope(use) is context.tree.scope(original)
    )
    if not context.has_old_libraries or not any(_is_written_to(context, use) for use in uses):
        return updated
    if not _is_frame(context, original, "copy it"):
        return updated
    message = "pandas 3 gives .values read-only; this copy's changes do not reach the frame"
    context.report(original, "changed", "arguments", message)
    return call_of(cst.Attribute(updated, cst.Name("copy")))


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


def _changes_a_column(node: cst.Expr) -> bool:
    match node.value:
        case cst.Call(func=cst.Attribute(value=cst.Subscript(), attr=cst.Name(method)) as member):
            is_in_place = code_of(argument_of(node.value, None, "inplace") or member) == "True"
            return is_in_place and method in ("fillna", "replace", "clip", "interpolate")
    return False


@on_node(cst.Expr, when=_changes_a_column, trigger=r"inplace *= *True")
def column_in_place(context: Context, original: cst.Expr, updated: cst.Expr) -> cst.CSTNode:
    """Since pandas 3, a column that is taken from its frame is a copy."""
    call = cst.ensure_type(updated.value, cst.Call)
    column = getattr(call.func, "value", None)
    if not context.has_old_libraries or not isinstance(column, cst.Subscript):
        return updated
    context.report(original, "changed", "arguments", "inplace=True would now change only a copy")
    kept = [a for a in call.args if not a.keyword or a.keyword.value != "inplace"]
    kept[-1:] = [last.with_changes(comma=cst.MaybeSentinel.DEFAULT) for last in kept[-1:]]
    changed = call.with_changes(args=kept)
    return cst.Assign([cst.AssignTarget(column)], changed, semicolon=updated.semicolon)


def _is_chained(node: cst.Assign) -> bool:
    match node.targets[0].target:
        case cst.Subscript(value=cst.Subscript(slice=[column])):
            return isinstance(getattr(column.slice, "value", None), cst.SimpleString)
    return False


@on_node(cst.Assign, when=_is_chained, trigger=_PANDAS)
def chained_assignment(context: Context, original: cst.Assign, updated: cst.Assign) -> cst.CSTNode:
    column = cst.ensure_type(original.targets[0].target, cst.Subscript).value
    frame = cst.ensure_type(column, cst.Subscript).value
    if context.has_old_libraries and api.is_within(context.receivers.root(frame) or "", "pandas"):
        message = "since pandas 3 this changes only a copy; assign to .loc[rows, column]"
        context.report(original, "check", "numbers-changed", message)
    return updated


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
