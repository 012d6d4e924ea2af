"""A 0.12 cell was a recipe and made new weights in each scope. A later cell owns its weights."""

import re

import libcst as cst

from ...analysis.tree import code_of
from ...catalog.api import COMPAT, V0, V2
from ...rewrite.calls import Call
from ...rewrite.context import Context
from ...rewrite.rule import attribute_named, on_call, on_node

_RECURRENT = re.compile(r"tf\.(nn|contrib|python\.ops)\.\w*(rnn|seq2seq)")
_SHARED = (
    "until 1.0 each use of this cell had its own weights, and today they are shared; "
    "pass --from 0.12, or make a cell for each use"
)


def _repeats_a_cell(call: Call, cells: cst.BaseExpression) -> bool:
    match call.context.values.definition(cells):
        case cst.BinaryOperation(operator=cst.Multiply()):
            return True
        case cst.ListComp(elt=cst.Name() | cst.Attribute() as item, for_in=loop):
            return code_of(item) != code_of(loop.target)
        case cst.List(elements=elements) | cst.Tuple(elements=elements):
            names = [code_of(e.value) for e in elements if not isinstance(e.value, cst.Call)]
            return len(set(names)) < len(names)
    return False


def _may_be_a_recipe(call: Call) -> bool:
    """Tell whether the call may be 0.12's or 1.0's, though its cells are not ported as such."""
    return call.is_old_text and call.context.plan.versions != {V0}


@on_call("tf.nn.rnn_cell.MultiRNNCell")
def stacked_cell(call: Call) -> None:
    cells = call.get("cells")
    if (
        _may_be_a_recipe(call)
        and cells
        and cells.original
        and _repeats_a_cell(call, cells.original)
    ):
        call.report("check", "shared-cell", _SHARED)


@on_call("tf.nn.static_bidirectional_rnn", "tf.nn.bidirectional_dynamic_rnn")
def two_way_cell(call: Call) -> None:
    forward, backward = call.get("cell_fw"), call.get("cell_bw")
    if _may_be_a_recipe(call) and forward and backward:
        is_same = code_of(forward.node.value) == code_of(backward.node.value)
        if is_same and not isinstance(forward.node.value, cst.Call):
            call.report("check", "shared-cell", _SHARED)


@on_call("tf.nn.rnn", "tf.nn.dynamic_rnn", "tf.nn.raw_rnn", "tf.nn.state_saving_rnn")
def default_scope(call: Call) -> None:
    """Programs and checkpoints find a cell's variables by name, under RNN and not rnn."""
    if call.context.plan.versions == {V0} and not call.get("scope") and not call.has_stars:
        call.set("scope", cst.SimpleString('"RNN"'))


@on_node(cst.Attribute, when=attribute_named("_cell"))
def wrapped_cell(context: Context, original: cst.Attribute, updated: cst.Attribute) -> cst.CSTNode:
    versions = context.plan.versions
    owner = next((a for a in context.tree.ancestors(original) if isinstance(a, cst.ClassDef)), None)
    bases = [context.bindings.references.get(base.value) for base in owner.bases] if owner else []
    successors = [context.successors.of(base.name, versions, False) or "" for base in bases if base]
    is_core_wrapper = any(
        successor.startswith(COMPAT) and successor.endswith("Wrapper") for successor in successors
    )
    if not is_core_wrapper or V2 in versions or code_of(original.value) != "self":
        return updated
    context.report(original, "changed", "renamed", "a wrapper's ._cell is now .cell")
    return updated.with_changes(attr=cst.Name("cell"))


@on_node(cst.Module)
def moved_variables(context: Context, original: cst.Module, updated: cst.Module) -> cst.CSTNode:
    plan, references = context.plan, context.bindings.references.items()
    if V2 in plan.versions or context.survey.imports_compat or not plan.habits.restores:
        return updated
    if node := next((node for node, found in references if _RECURRENT.match(found.name)), None):
        message = "a checkpoint may hold an RNN's variables under older names, which are now found"
        context.set_up("_read_old_checkpoints", node, "old-checkpoint", message)
    return updated
