"""NumPy no longer takes an array of one value for that value."""

import re

import libcst as cst

from ..analysis.tree import call_of, code_of
from ..catalog.api import V2
from ..rewrite.context import Context
from ..rewrite.rule import on_node

_MAKERS = ("np.zeros", "np.ones", "np.empty")
_MODEL_OUTPUT = re.compile(r"\.(predict\w*|run)\(")


def _is_one_item(context: Context, target: cst.BaseExpression) -> bool:
    """Tell whether a target has an index for each axis of an array that the file makes."""
    count = 0
    while isinstance(target, cst.Subscript):
        for element in target.slice:
            index = getattr(element.slice, "value", None)
            if not isinstance(index, cst.Integer | cst.Name) or code_of(index) == "None":
                return False
            count += 1
        target = target.value
    made = context.values.definition(target)
    if not isinstance(made, cst.Call) or not made.args:
        return False
    reference, shape = context.bindings.references.get(made.func), made.args[0].value
    has_rank = isinstance(shape, cst.Tuple | cst.List) and len(shape.elements) == count
    return has_rank and reference is not None and reference.name in _MAKERS


def _is_from_model(context: Context, value: cst.BaseExpression) -> bool:
    if isinstance(value, cst.BinaryOperation):
        return _is_from_model(context, value.left) or _is_from_model(context, value.right)
    made = code_of(context.values.definition(value))
    return bool(_MODEL_OUTPUT.search(made)) and not re.match(r"[\w.]*squeeze\(", made)


@on_node(cst.Assign, when=lambda node: isinstance(node.targets[0].target, cst.Subscript))
def item_from_array(context: Context, original: cst.Assign, updated: cst.Assign) -> cst.CSTNode:
    if V2 in context.plan.versions or len(original.targets) > 1:
        return updated
    is_item = _is_one_item(context, original.targets[0].target)
    if not is_item or not _is_from_model(context, original.value):
        return updated
    message = "NumPy no longer sets an item from an array of one value, as a model's output may be"
    context.report(original, "changed", "arguments", message)
    return updated.with_changes(value=call_of(context.spell("np.squeeze"), updated.value))
