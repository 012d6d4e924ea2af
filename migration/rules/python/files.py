"""Pickles, and files whose mode did not matter to Python 2."""

import re

import libcst as cst

from ...analysis.tree import code_of, with_keyword
from ...analysis.values import argument_of
from ...rewrite.calls import Call
from ...rewrite.context import Context
from ...rewrite.rule import function_named, method_named, on_call, on_node

_TAKE_TEXT_FILES = ("print", "csv.writer", "csv.DictWriter", "json.dump")
_TAKE_LINES = ("csv.reader", "csv.DictReader", "enumerate", "next", "list", "zip")
_TEXT_METHODS = ("split", "splitlines", "strip", "replace", "lower")
_KNOWS_OF_BYTES = re.compile(r"""\.decode\(|\bb["']|\bas_(str|text)\(|\bstr\(\w+, """)
_MAKE_BYTES = ("pack", "tobytes", "tostring", "SerializeToString")
_PICKLE_FILE_POSITIONS = {"pickle.load": 0, "pickle.dump": 1}


@on_call("np.load", "pickle.load", "pickle.loads")
def old_pickle(call: Call) -> None:
    context, plan = call.context, call.context.plan
    user = context.tree.parents[call.original]
    is_object = isinstance(user, cst.Attribute) and user.attr.value == "item"
    if not context.is_old_code or call.has_stars or len(call.positional) > 1:
        return
    if call.name == "np.load":
        if call.get("allow_pickle") or not (is_object or call.get("encoding")):
            return
        call.set("allow_pickle", cst.Name("True"))
        message = "np.load no longer unpickles unless told to; load only files that you trust"
        call.report("changed", "pickle", message)
    if (plan.is_python2 or plan.may_be_python2) and not call.get("encoding"):
        call.set("encoding", cst.SimpleString('"latin1"'))
        call.report(
            "changed", "pickle", "latin1 reads the strings and arrays that Python 2 pickled"
        )


def _is_pickle_file(context: Context, node: cst.CSTNode) -> bool:
    argument = context.tree.parents[node]
    call = context.tree.parents.get(argument)
    if not isinstance(call, cst.Call):
        return False
    name = ".".join(code_of(call.func).split(".")[-2:]).replace("cPickle", "pickle")
    if reference := context.bindings.references.get(call.func):
        name = reference.name
    position = _PICKLE_FILE_POSITIONS.get(name)
    return position is not None and argument_of(call, position, "file") is node


def _uses_of_result(context: Context, call: cst.Call) -> list[cst.CSTNode]:
    """Return the call itself, or the reads of the name that its result is given."""
    tree, parent = context.tree, context.tree.parents[call]
    target: cst.CSTNode
    if isinstance(parent, cst.WithItem) and parent.asname:
        target = parent.asname.name
    elif isinstance(parent, cst.Assign):
        target = parent.targets[0].target
    else:
        return [call]
    if not isinstance(target, cst.Name):
        return []
    assignments = sorted(tree.assignments(target), key=lambda made: tree.order[made.node])
    later = [tree.order[a.node] for a in assignments if tree.order[a.node] > tree.order[target]]
    reads = (access.node for assignment in assignments for access in assignment.references)
    end = later[0] if later else len(tree.order)
    return [read for read in reads if tree.order[target] < tree.order[read] < end]


@on_node(cst.Call, when=function_named("open", "file"), trigger=r"[pP]ickle\b")
def pickle_in_text_mode(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    mode = argument_of(updated, 1, "mode")
    is_text = isinstance(mode, cst.SimpleString) and "b" not in mode.value
    if not is_text and (mode or len(updated.args) != 1 or updated.args[0].star):
        return updated
    if not any(_is_pickle_file(context, use) for use in _uses_of_result(context, original)):
        return updated
    context.report(original, "changed", "pickle", "a pickle needs a file in binary mode")
    if not isinstance(mode, cst.SimpleString):
        binary = cst.Arg(cst.SimpleString('"rb"'))
        binary = with_keyword(binary, "mode") if updated.args[0].keyword else binary
        return updated.with_changes(args=[*updated.args, binary])
    text = mode.value[:-1].replace("t", "").replace("U", "") + "b" + mode.value[-1]
    return updated.deep_replace(mode, mode.with_changes(value=text))


def _is_text(node: cst.BaseExpression | None) -> bool:
    match node:
        case cst.SimpleString():
            return "b" not in node.prefix
        case cst.BinaryOperation(left=left, operator=cst.Add(), right=right):
            return _is_text(left) or _is_text(right)
        case cst.BinaryOperation(left=text, operator=cst.Modulo()):
            return _is_text(text)
        case cst.Call(func=cst.Attribute(value=text, attr=cst.Name("format" | "join"))):
            return _is_text(text)
    return isinstance(node, cst.Call) and function_named("str")(node)


def _is_given_text(context: Context, file: cst.CSTNode) -> bool:
    parents = context.tree.parents
    match parents[file], parents[parents[file]]:
        case cst.Attribute(attr=cst.Name("write")), cst.Call(args=[written]):
            return _is_text(written.value)
        case cst.Arg(), cst.Call(func=function):
            return code_of(function) in _TAKE_TEXT_FILES
    return False


def _is_given_bytes(context: Context, file: cst.CSTNode) -> bool:
    parents = context.tree.parents
    match parents[file], parents[parents[file]]:
        case cst.Attribute(attr=cst.Name("write")), cst.Call(args=[cst.Arg(value=written)]):
            if isinstance(written, cst.Call):
                return code_of(written.func).rpartition(".")[2] in _MAKE_BYTES
            return isinstance(written, cst.SimpleString) and "b" in written.prefix
    return _is_pickle_file(context, file)


@on_node(cst.Call, when=function_named("open"), trigger=r"""["'][wa]\+?b\+?["']""")
def text_in_binary_mode(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    mode = argument_of(updated, 1, "mode")
    if not isinstance(mode, cst.SimpleString) or not re.fullmatch(r".[wa]\+?b\+?.", mode.value):
        return updated
    if not (context.plan.is_python2 or context.plan.may_be_python2):
        return updated
    uses = _uses_of_result(context, original)
    if not any(_is_given_text(context, use) for use in uses):
        return updated
    if any(_is_given_bytes(context, use) for use in uses):
        message = "this file is given both text and bytes; write the text as bytes"
        context.report(original, "manual", "python2", message)
        return updated
    context.report(original, "changed", "python2", "a file that is given text must be in text mode")
    as_text = updated.deep_replace(mode, mode.with_changes(value=mode.value.replace("b", "")))
    buffering = argument_of(updated, 2, "buffering")
    if isinstance(buffering, cst.Integer) and buffering.value == "0":
        # Text cannot be unbuffered, and a line at a time is the nearest.
        as_text = cst.ensure_type(as_text, cst.Call)
        place = next(i for i, each in enumerate(updated.args) if each.value is buffering)
        as_text = as_text.with_deep_changes(as_text.args[place], value=cst.Integer("1"))
    # Binary mode left the line endings as they were written.
    newline = with_keyword(cst.Arg(cst.SimpleString('""')), "newline")
    return as_text.with_changes(args=[*cst.ensure_type(as_text, cst.Call).args, newline])


def _is_read_as_text(context: Context, file: cst.CSTNode) -> bool | None:
    """Tell whether a use of a file takes its lines. Closing it and the like says nothing."""
    parents = context.tree.parents
    match parents[file], parents[parents[file]]:
        case cst.For() | cst.CompFor(), _:
            return True
        case cst.Attribute(attr=cst.Name("close" | "seek")), _:
            return None
        case cst.Attribute(attr=cst.Name("read")), cst.Call(args=[]) as whole:
            method = getattr(parents[whole], "attr", None)
            return method is not None and method.value in _TEXT_METHODS
        case cst.Attribute(attr=cst.Name(method)), _:
            return method in ("readline", "readlines")
        case cst.Arg(), cst.Call(func=function):
            return code_of(function) in _TAKE_LINES
    return False


@on_node(cst.Call, when=function_named("open"), trigger=r"""["']rb["']""")
def lines_in_binary_mode(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    mode, plan = argument_of(updated, 1, "mode"), context.plan
    if not isinstance(mode, cst.SimpleString) or mode.value[1:-1] != "rb":
        return updated
    if not (plan.is_python2 or plan.may_be_python2) or _KNOWS_OF_BYTES.search(context.code):
        return updated
    uses = {_is_read_as_text(context, use) for use in _uses_of_result(context, original)}
    if uses - {None} != {True}:
        return updated
    context.report(original, "changed", "python2", "these lines were Python 2's ordinary strings")
    as_text = updated.deep_replace(mode, mode.with_changes(value=mode.value.replace("b", "")))
    newline = with_keyword(cst.Arg(cst.SimpleString(r'"\n"')), "newline")
    return as_text.with_changes(args=[*cst.ensure_type(as_text, cst.Call).args, newline])


@on_node(cst.Call, when=function_named("open"))
def lines_of_any_bytes(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    mode = argument_of(updated, 1, "mode")
    if not context.plan.is_python2 or not context.is_builtin(original.func):
        return updated
    if mode and code_of(mode).strip("'\"") not in ("r", "rt"):
        return updated
    keywords = {code_of(each.keyword) if each.keyword else each.star for each in updated.args}
    uses = {_is_read_as_text(context, use) for use in _uses_of_result(context, original)}
    if keywords & {"encoding", "errors", "*", "**"} or uses - {None} != {True}:
        return updated
    context.report(original, "changed", "python2", "Python 2 also read lines that are not UTF-8")
    errors = with_keyword(cst.Arg(cst.SimpleString('"surrogateescape"')), "errors")
    return updated.with_changes(args=[*updated.args, errors])


@on_node(cst.Call, when=method_named("fdopen"), trigger=r"os\.fdopen\(")
def unbuffered_output(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    rest = [code_of(argument.value).strip("'\"") for argument in updated.args[1:]]
    if code_of(original.func) != "os.fdopen" or rest not in (["w", "0"], ["a", "0"]):
        return updated
    context.report(original, "changed", "python2", "text is now buffered at least by the line")
    return updated.with_deep_changes(updated.args[2], value=cst.Integer("1"))
