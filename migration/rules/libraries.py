"""Python's and NumPy's lost keywords and methods, and pickles."""

import re

import libcst as cst

from ..analysis.tree import code_of, with_keyword
from ..analysis.values import argument_of
from ..catalog import api, libraries
from ..rewrite.calls import Call
from ..rewrite.context import Context
from ..rewrite.rule import attribute_named, function_named, method_named, on_call, on_node

# Each lost method's successor, and the packages whose objects have it.
_METHODS = {"tostring": ("tobytes", ("np", "tf")), "isAlive": ("is_alive", ("threading",))}
_TAKE_TEXT_FILES = ("print", "csv.writer", "csv.DictWriter", "json.dump")
_ARRAY_MAKERS = ("np.array", "np.asarray")
_PICKLE_FILE_POSITIONS = {"pickle.load": 0, "pickle.dump": 1}


@on_call()
def lost_keyword(call: Call) -> None:
    successors = api.table("renames")["library_keywords"]
    for argument in list(call.arguments):
        name = argument.node.keyword.value if argument.node.keyword else ""
        if name not in libraries.lost_keywords(call.target or ""):
            continue
        index = call.arguments.index(argument)
        # The function's first arguments may no longer be named, and newshape has had two names.
        if (name, index) in (("a", 0), ("M", 0), ("newshape", 1)) and len(call.positional) == index:
            argument.node = argument.node.with_changes(
                keyword=None, equal=cst.MaybeSentinel.DEFAULT
            )
            call.report("changed", "arguments", f"{call.name} no longer takes {name} by name")
        elif name in api.table("renames")["ignored_library_keywords"]:
            call.arguments.remove(argument)
        elif name in successors:
            call.set(successors[name], argument.node.value, replacing=argument)
        else:
            call.report("manual", "unknown-keyword", f"{call.name} no longer has {name}")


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
    message = "if these rows differ in shape, NumPy now refuses them; this makes objects, as it did"
    context.report(original, "changed", "ragged-array", message)
    return updated.with_changes(func=context.spell("inline.ragged_array"))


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
    context.report(original, "changed", "python2", "a file that is given text must be in text mode")
    as_text = updated.deep_replace(mode, mode.with_changes(value=mode.value.replace("b", "")))
    # Binary mode left the line endings as they were written.
    newline = with_keyword(cst.Arg(cst.SimpleString('""')), "newline")
    return as_text.with_changes(args=[*cst.ensure_type(as_text, cst.Call).args, newline])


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


@on_node(cst.Call, when=method_named(*_METHODS), trigger=r"\.(tostring|isAlive)\(\)")
def lost_method(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    member = cst.ensure_type(original.func, cst.Attribute)
    old = member.attr.value
    new, packages = _METHODS[old]
    is_theirs = any(api.is_within(name, *packages) for name in context.used_names)
    if original.args or not is_theirs:
        return updated
    if not context.may_edit_member(member, packages, f"call .{new}()"):
        return updated
    context.report(original, "changed", "renamed", f".{old}() is now .{new}()")
    return updated.with_changes(func=updated.func.with_changes(attr=cst.Name(new)))


@on_node(cst.Call, when=method_named("load", "load_all"), trigger=r"\byaml\.load(_all)?\(")
def yaml_loader(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    owner = cst.ensure_type(original.func, cst.Attribute).value
    if not isinstance(owner, cst.Name) or owner.value != "yaml":
        return updated
    if len(original.args) != 1 or original.args[0].star:
        return updated
    made = [assignment.node for assignment in context.tree.assignments(owner)]
    if not made or not all(re.search(r"^import (.*, *)?yaml\b(?!\.)", code_of(n)) for n in made):
        return updated
    message = "PyYAML now needs a loader; this one was its last default, and runs no code"
    context.report(original, "changed", "arguments", message)
    loader = with_keyword(cst.Arg(cst.parse_expression("yaml.FullLoader")), "Loader")
    return updated.with_changes(args=[*updated.args, loader])


@on_node(cst.Expr, when=lambda node: isinstance(node.value, cst.Call))
def default_encoding(context: Context, original: cst.Expr, updated: cst.Expr) -> cst.CSTNode:
    reference = context.bindings.references.get(original.value.func)  # type: ignore[attr-defined]
    if not reference or reference.name != "sys.setdefaultencoding":
        return updated
    notes = context.effects.notes
    notes[:] = [note for note in notes if note.node is not original.value]
    context.report(original, "changed", "python2", "Python 3's default encoding is always UTF-8")
    return cst.Pass(semicolon=updated.semicolon)
