"""Since 2.4, NumPy does not take an array of one value for that value."""

import re

import libcst as cst

from ...analysis.tree import call_of, code_of
from ...rewrite.context import Context
from ...rewrite.rule import function_named, on_node

_MAKERS = ("np.zeros", "np.ones", "np.empty")
_MODEL_OUTPUT = re.compile(r"\.(predict\w*|run)\(")
_SHAPE_OF_ONE = re.compile(r"tf\.\w+\(.*[(,=] *\[1\] *[,)]|tf\.(zeros|ones)\(\[?1\]?\)")
_SPECIFIER = re.compile(r"%[-+ #0-9.]*([a-zA-Z%])")
_MESSAGE = "NumPy no longer takes an array of one value, as a model's output may be, for a number"


def _indices(target: cst.BaseExpression) -> tuple[cst.BaseExpression, list[cst.CSTNode]]:
    """Return what a target is an item of, and the indices."""
    found: list[cst.CSTNode] = []
    while isinstance(target, cst.Subscript):
        found += [getattr(element.slice, "value", element.slice) for element in target.slice]
        target = target.value
    return target, found


def _rank(context: Context, array: cst.BaseExpression) -> int | None:
    """Return the number of axes of an array of numbers that the file makes."""
    made, unpacked = next(iter(context.values.sources(array)), None), 0
    if made is None and isinstance(array, cst.Name) and (names := context.values.reaching(array)):
        around = context.tree.ancestors(names[0].node)
        made, unpacked = next((a.value for a in around if isinstance(a, cst.Assign)), None), 1
    if not isinstance(made, cst.Call) or not made.args or "object" in code_of(made):
        return None
    if context.receivers.name_of(made.func) not in _MAKERS:
        return None
    shape = made.args[0].value
    if isinstance(shape, cst.Tuple | cst.List):
        return len(shape.elements) - unpacked
    return 1 - unpacked if isinstance(shape, cst.Integer) or "len(" in code_of(shape) else None


def _is_one_item(context: Context, target: cst.BaseExpression) -> bool:
    array, indices = _indices(target)
    is_plain = all(isinstance(i, cst.Integer | cst.Name) and code_of(i) != "None" for i in indices)
    return bool(indices) and is_plain and _rank(context, array) == len(indices)


def _is_from_model(context: Context, value: cst.BaseExpression) -> bool:
    if isinstance(value, cst.BinaryOperation):
        return _is_from_model(context, value.left) or _is_from_model(context, value.right)
    made = code_of(context.values.definition(value))
    is_output = bool(_MODEL_OUTPUT.search(made)) or _holds_model_output(context, value)
    return is_output and not re.match(r"[\w.]*squeeze\(", made)


def _as_view(context: Context, target: cst.BaseExpression, updated: cst.CSTNode) -> cst.CSTNode:
    """``a[i, ...]`` is a view of one item, to which an array of one value can be assigned."""
    if not isinstance(target, cst.Subscript) or not _is_one_item(context, target):
        return updated
    if any(context.values.of(index).dtype != "int" for index in _indices(target)[1]):
        return updated  # It may be a tuple.
    context.report(target, "changed", "arguments", _MESSAGE)
    return updated.with_changes(
        slice=[*target.slice, cst.SubscriptElement(cst.Index(cst.Ellipsis()))]
    )


def _assigns_items(node: cst.Assign) -> bool:
    target = node.targets[0].target
    parts = [part.value for part in target.elements] if isinstance(target, cst.Tuple) else [target]
    return len(node.targets) == 1 and any(isinstance(part, cst.Subscript) for part in parts)


@on_node(cst.Assign, when=_assigns_items, trigger=r"\bnp\.(zeros|ones|empty)\(")
def item_from_array(context: Context, original: cst.Assign, updated: cst.Assign) -> cst.CSTNode:
    was, now = original.targets[0].target, updated.targets[0].target
    if not context.has_old_libraries:
        return updated
    if _is_one_item(context, was) and _is_from_model(context, original.value):
        context.report(original, "changed", "arguments", _MESSAGE)
        return updated.with_changes(value=call_of(context.spell("np.squeeze"), updated.value))
    # The project's own functions and objects may hand a model's output on.
    made = context.values.definition(original.value)
    if not isinstance(made, cst.Call) or context.is_builtin(made.func):
        return updated
    if context.receivers.name_of(made.func) or context.values.of(made).form == "number":
        return updated
    if isinstance(was, cst.Tuple) and isinstance(now, cst.Tuple):
        parts = [
            new.with_changes(value=_as_view(context, old.value, new.value))
            for old, new in zip(was.elements, now.elements, strict=True)
        ]
        target: cst.CSTNode = now.with_changes(elements=parts)
    else:
        target = _as_view(context, was, now)
    return updated.with_changes(targets=[updated.targets[0].with_changes(target=target)])


def _holds_model_output(context: Context, value: cst.CSTNode, depth: int = 3) -> bool:
    """Follow a name through sums and unpacking to a run of a model."""
    if isinstance(value, cst.BinaryOperation):
        return any(_holds_model_output(context, side, depth) for side in (value.left, value.right))
    if not isinstance(value, cst.Name):
        return isinstance(value, cst.Call) and bool(_MODEL_OUTPUT.search(code_of(value.func) + "("))
    lines = (
        line
        for assignment in (context.tree.assignments(value) if depth else ())
        for line in context.tree.ancestors(assignment.node)
        if isinstance(line, cst.Assign | cst.AugAssign)
    )
    return any(_holds_model_output(context, line.value, depth - 1) for line in lines)


def _is_format(node: cst.BinaryOperation) -> bool:
    is_text = isinstance(node.left, cst.SimpleString | cst.ConcatenatedString)
    return is_text and isinstance(node.operator, cst.Modulo)


@on_node(cst.BinaryOperation, when=_is_format)
def formatted_output(
    context: Context, original: cst.BinaryOperation, updated: cst.BinaryOperation
) -> cst.CSTNode:
    """Nearly every script prints its loss, so only those that make a tensor of one value change."""
    if not context.has_old_libraries or not _SHAPE_OF_ONE.search(context.code):
        return updated
    kinds = [kind for kind in _SPECIFIER.findall(code_of(original.left)) if kind != "%"]
    if not isinstance(original.right, cst.Tuple) or not isinstance(updated.right, cst.Tuple):
        return updated  # A lone value may be a tuple itself.
    parts = list(updated.right.elements)
    for index, old in enumerate(original.right.elements if len(kinds) == len(parts) else ()):
        if kinds[index] in "feg" and _holds_model_output(context, old.value):
            context.report(original, "changed", "arguments", _MESSAGE)
            squeezed = call_of(context.spell("np.squeeze"), parts[index].value)
            parts[index] = parts[index].with_changes(value=squeezed)
    return updated.with_changes(right=updated.right.with_changes(elements=parts))


@on_node(cst.Call, when=function_named("float", "int"))
def number_from_prediction(context: Context, original: cst.Call, updated: cst.Call) -> cst.CSTNode:
    if (
        not context.has_old_libraries
        or len(original.args) != 1
        or not context.is_builtin(original.func)
    ):
        return updated
    made = context.values.definition(_indices(original.args[0].value)[0])
    is_prediction = isinstance(made, cst.Call) and code_of(made.func).endswith(".predict")
    if not is_prediction or len(_indices(original.args[0].value)[1]) > 1:
        return updated
    context.report(original, "changed", "arguments", _MESSAGE)
    value = call_of(context.spell("np.squeeze"), updated.args[0].value)
    return updated.with_changes(args=[updated.args[0].with_changes(value=value)])


@on_node(cst.Return, when=lambda node: isinstance(node.value, cst.Call), trigger=r"def _read32\(")
def header_field(context: Context, original: cst.Return, updated: cst.Return) -> cst.CSTNode:
    """Many projects have a copy of the MNIST tutorial's reader, which takes this for a number."""
    function = next(a for a in context.tree.ancestors(original) if isinstance(a, cst.FunctionDef))
    name = context.receivers.name_of(cst.ensure_type(original.value, cst.Call).func)
    if function.name.value != "_read32" or name != "np.frombuffer" or not updated.value:
        return updated
    context.report(original, "changed", "arguments", "NumPy no longer takes this for a number")
    first = cst.SubscriptElement(cst.Index(cst.Integer("0")))
    return updated.with_changes(value=cst.Subscript(updated.value, [first]))
