"""What Python 2 did differently, and its converter leaves: division, imports and built-ins."""

import libcst as cst

from ...analysis.integers import is_used_as_integer, looks_like_float, looks_like_integer
from ...analysis.tree import call_of, code_of, dotted, with_keyword
from ...catalog.api import V0, V1, V2
from ...rewrite.additions import past_opening
from ...rewrite.context import Context
from ...rewrite.rule import function_named, method_named, on_node
from ..tensorflow.arithmetic import TRUNCATED, Operation, as_call, operator_of, sides, value_of


def _floored(context: Context, original: Operation, updated: Operation) -> cst.CSTNode:
    value, versions = value_of(context, original), context.versions_at(original)
    context.report(original, "changed", "python2-division", "kept as integer division")
    if value.form == "tensor" and V0 in versions and not value.is_nonnegative:
        if V1 not in versions:
            return as_call(context.tf("truncatediv"), updated)
        context.report(original, "check", "truncating-division", TRUNCATED["FloorDivide"])
    floor = cst.FloorDivideAssign if isinstance(updated, cst.AugAssign) else cst.FloorDivide
    spacing = {
        side: getattr(updated.operator, side) for side in ("whitespace_before", "whitespace_after")
    }
    return updated.with_changes(operator=floor(**spacing))


def _is_mixed_in(context: Context, node: Operation) -> bool:
    """Tell whether a quotient is added to a value whose type is not known to be an integer."""
    whole = context.tree.parents[node]
    return isinstance(whole, cst.BinaryOperation) and not looks_like_integer(whole)


def _is_truncated_anyway(context: Context, node: Operation) -> bool:
    call = context.tree.parents.get(context.tree.parents[node])
    return isinstance(call, cst.Call) and code_of(call.func) == "int"


@on_node(cst.BinaryOperation, cst.AugAssign, when=lambda node: operator_of(node) == "Divide")
def classic_division(context: Context, original: Operation, updated: Operation) -> cst.CSTNode:
    is_sure = context.has_classic_division
    if not is_sure and not context.may_have_classic_division:
        return updated
    value, operands = value_of(context, original), sides(original)
    if value.dtype == "float" or value.form == "string":
        return updated
    is_integer = value.dtype == "int" and not value.is_from_callers
    had_integers = context.observed_divisions.get(original)
    if had_integers is False and not is_integer:
        return updated
    is_size = value.form != "tensor" and is_used_as_integer(context.tree, original)
    if is_size and not is_sure and not is_integer and _is_mixed_in(context, original):
        message = "this is taken for a size, which Python 2 rounded down; or pass --python 3"
        context.report(original, "check", "python2-division", message)
    if is_size or (is_sure and is_integer):
        return _floored(context, original, updated)
    if is_integer and context.plan.versions == {V0} and context.divides_integer_tensors:
        message = "0.x code that divides integer tensors is taken for Python 2; or pass --python 3"
        context.report(original, "check", "python2-division", message)
        return _floored(context, original, updated)
    is_fraction = _is_truncated_anyway(context, original) or any(map(looks_like_float, operands))
    if is_fraction and not had_integers:
        return updated
    are_integers = had_integers or value.dtype == "int" or all(map(looks_like_integer, operands))
    handles_tensors = (
        value.form == "tensor" or context.tree.scope(original) in context.tensor_scopes
    )
    if is_sure and (are_integers or not handles_tensors):
        message = "_divide rounds down if both sides are integers, as Python 2 did"
        context.report(original, "changed", "python2-division", message)
        return as_call(context.spell("inline.divide"), updated)
    if are_integers:
        message = (
            "Python 2 rounded this down, and Python 3 does not; if it ran on 2, pass --python 2"
        )
        context.report(original, "check", "python2-division", message)
    return updated


def _report_relative(context: Context, node: cst.CSTNode) -> None:
    message = "Python 2 looked for this module in the importer's own package first"
    context.report(node, "changed", "relative-import", message)


@on_node(cst.Module)
def package_of_scripts(context: Context, original: cst.Module, updated: cst.Module) -> cst.CSTNode:
    if not context.plan.extends_path or "__path__" in context.code:
        return updated
    message = "this package's modules import each other by their bare names, also as scripts"
    context.report(original, "changed", "relative-import", message)
    lines = map(cst.parse_statement, ("import sys", "sys.path += __path__"))
    top = past_opening(updated.body)
    return updated.with_changes(body=[*updated.body[:top], *lines, *updated.body[top:]])


@on_node(cst.ImportFrom, when=lambda node: not node.relative)
def sibling_members(
    context: Context, original: cst.ImportFrom, updated: cst.ImportFrom
) -> cst.CSTNode:
    if code_of(original.module or original).partition(".")[0] not in context.plan.siblings:
        return updated
    _report_relative(context, original)
    return updated.with_changes(relative=[cst.Dot()])


@on_node(cst.Import)
def sibling_module(
    context: Context, original: cst.Import, updated: cst.Import
) -> cst.CSTNode | cst.FlattenSentinel:
    paths = [alias.evaluated_name.split(".") for alias in original.names]
    if not any(path[0] in context.plan.siblings for path in paths):
        return updated
    _report_relative(context, original)
    statements: list[cst.BaseSmallStatement] = []
    for alias, path in zip(original.names, paths, strict=True):
        alias = alias.with_changes(comma=cst.MaybeSentinel.DEFAULT)
        if path[0] not in context.plan.siblings:
            statements.append(cst.Import([alias]))
            continue
        package = dotted(".".join(path[:-1])) if path[1:] else None
        names = [alias.with_changes(name=cst.Name(path[-1]))]
        statements.append(cst.ImportFrom(package, names, [cst.Dot()]))
        if package and not alias.asname:
            statements.append(cst.ImportFrom(None, [cst.ImportAlias(dotted(path[0]))], [cst.Dot()]))
    return cst.FlattenSentinel(statements)


_BUILTINS = {"file": "open", "cmp": "inline.cmp", "intern": "sys.intern"}
_ADVICE = dict.fromkeys(("basestring", "unicode"), "str") | {"xrange": "range", "long": "int"}
_ADVICE |= {"buffer": "memoryview", "raw_input": "input", "reduce": "functools.reduce"}


@on_node(cst.Call, when=function_named(*_BUILTINS, *_ADVICE))
def lost_builtin(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    name, line = code_of(original.func), context.tree.start(original).line
    is_known = V2 not in context.plan.versions or context.plan.is_python2
    may_be_imported = "import *" in context.code and not context.plan.is_python2
    if not is_known or may_be_imported or not context.is_builtin(original.func):
        return updated
    if context.bindings.is_guarded(line):
        return updated
    if name in _ADVICE:
        context.report(original, "manual", "removed", f"{name} is gone. Use {_ADVICE[name]}.")
        return updated
    context.report(original, "changed", "python2", f"Python 3 has no {name}")
    return updated.with_changes(func=context.spell(_BUILTINS[name]))


@on_node(cst.Call, when=lambda node: method_named("sort")(node) or function_named("sorted")(node))
def comparison_function(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    keywords = [argument.keyword.value for argument in updated.args if argument.keyword]
    if "cmp" not in keywords or not context.plan.is_python2:
        return updated
    method = original.func
    if isinstance(method, cst.Attribute) and "sort" in context.plan.habits.own_members:
        is_list = context.values.of(method.value).form == "list"
        if not is_list and not context.may_edit_member(method, (), "pass a key, and no cmp"):
            return updated
    if "key" in keywords:
        message = "sorting has no cmp; join it with the key through functools.cmp_to_key"
        context.report(original, "manual", "unknown-keyword", message)
        return updated
    context.report(original, "changed", "python2", "sorting takes a key, and no cmp")
    as_key = context.spell("functools.cmp_to_key")
    arguments = [
        with_keyword(argument.with_changes(value=call_of(as_key, argument.value)), "key")
        if argument.keyword and argument.keyword.value == "cmp"
        else argument
        for argument in updated.args
    ]
    return updated.with_changes(args=arguments)


@on_node(cst.Call, when=lambda node: function_named("round")(node) and len(node.args) == 1)
def rounded_half(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    if not context.plan.is_python2 or not context.is_builtin(original.func):
        return updated
    context.report(original, "changed", "python2", "Python 2 rounded a half away from zero")
    return updated.with_changes(func=context.spell("inline.round"))
