"""A 0.12 cell was a recipe and made new weights in each scope. A later cell owns its weights."""

import libcst as cst

from ..api import V0
from ..calls import Argument, Call
from ..tree import call_of, code_of
from .registry import on_call

_SHARED = "in 0.12 each use of this cell had its own weights; today they are shared"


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


def _copy(call: Call, argument: Argument) -> None:
    if call.context.versions_at(call.original) != {V0}:
        call.report("check", "shared-cell", f"{_SHARED}; pass --from")
        return
    copied = call_of(call.context.spell("inline.unshared"), argument.node.value)
    argument.node = argument.node.with_changes(value=copied)
    call.report("changed", "shared-cell", f"{_SHARED}, so each now gets a copy")


@on_call("tf.nn.rnn_cell.MultiRNNCell")
def stacked_cell(call: Call) -> None:
    cells = call.get("cells")
    may_be_v0 = V0 in call.context.versions_at(call.original)
    if may_be_v0 and cells and cells.original and _repeats_a_cell(call, cells.original):
        _copy(call, cells)


@on_call("tf.nn.bidirectional_rnn", "tf.nn.bidirectional_dynamic_rnn")
def two_way_cell(call: Call) -> None:
    forward, backward = call.get("cell_fw"), call.get("cell_bw")
    if V0 in call.context.versions_at(call.original) and forward and backward:
        is_same = code_of(forward.node.value) == code_of(backward.node.value)
        if is_same and not isinstance(forward.node.value, cst.Call):
            _copy(call, backward)
