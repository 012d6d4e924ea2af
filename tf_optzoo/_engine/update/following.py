"""A wrapper's part of an update, which follows that of the optimizer inside it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from keras import ops

from ..state.codes import HalfPrecision
from ..state.ledger import Entry
from ..state.optimizer_state import OptimizerState
from ..state.progress import ProgressRef
from ..state.rounding import HALF_PRECISION, is_half_precision, seed_of
from ..types import Call, Inputs, JitCompile, Kernel, Ref, Refs, Step, Tensor, Tensors
from .plan import Constraint, compiles
from .step_table import hyperparameters_now
from .views import Coded, Share


@dataclass(frozen=True, eq=False)
class Follower:
    """A wrapper's hooks and structural settings. A change of those makes a new one."""

    step_scalars: Callable[[Step], Tensors]
    follow: Callable[[Tensor, Tensor, Step], tuple[Tensor, Tensor]]
    moves_weights: Callable[[Step], Tensor]
    slot_name: str
    constants: Mapping[str, Any]
    numbers: tuple[str, ...]
    jit_compile: JitCompile
    rounds: bool  # Whether half-precision weights are rounded stochastically.


def start(state: OptimizerState, follower: Follower, entries: Sequence[Entry]) -> None:
    """Copy the weights that train for the first time. At build, they may still be changed."""
    if not entries:
        return
    rows = {entry.row for entry in entries}
    kernel = Kernel(_mark, (tuple(entry.row in rows for entry in state.ledger.entries),))
    call = Call(kernel, state.ledger.progress.variables(), Inputs(), compiles(follower.jit_compile))
    started = ops.unstack(state.backend.run(call)["started"])
    inputs = {e: Inputs(gate={"started": started[e.row]}) for e in entries if e.is_here}
    calls = [_call(Kernel(_copy, (e.rows_here,)), follower, e, own) for e, own in inputs.items()]
    state.backend.run_all(calls)


def finish(
    state: OptimizerState,
    follower: Follower,
    entries: Sequence[Entry],
    inner_count: Tensor,
    varying: Tensors,
) -> None:
    """Follow the inner optimizer, if its count shows that it has made an update."""
    ledger, vector = state.ledger, state.hyperparameters.vector
    variables = ledger.counters | ledger.progress.variables()
    variables |= {} if vector is None else {"hyperparameters": vector}
    inputs = Inputs(step=varying, gate={"inner_count": inner_count})
    kernel = Kernel(_tick, (follower, ledger.dtype))
    call = Call(kernel, variables, inputs, compiles(follower.jit_compile))
    scalars = Inputs.from_flat(state.backend.run(call))
    follows, calls = ops.unstack(scalars.gate["follows"]), []
    rounds = follower.rounds and any(is_half_precision(entry.variable) for entry in entries)
    positions = ledger.position_tensors() if rounds else {}
    for entry in (entry for entry in entries if entry.is_here):
        kernel = Kernel(_follow, (follower, Constraint.of(entry.variable), entry.rows_here))
        gate = {"follows": follows[entry.row]}
        if positions:
            gate |= {"done": scalars.gate["done"], "position": positions[entry]}
        calls.append(_call(kernel, follower, entry, Inputs(step=scalars.step, gate=gate)))
    divided = [(entry.variable, entry.shares) for entry in entries if entry.storage.sharding]
    moves = bool(divided) and follower.moves_weights(Step(**{**follower.constants, **scalars.step}))
    if moves is False:
        state.backend.run_all(calls)
        return
    with state.backend.sharing(divided, ops.logical_and(ops.any(scalars.gate["follows"]), moves)):
        state.backend.run_all(calls)


def _call(kernel: Kernel, follower: Follower, entry: Entry, inputs: Inputs) -> Call:
    variables = {"weight": entry.variable, "slot": entry.slots[follower.slot_name]}
    return Call(kernel, variables, inputs, compiles(follower.jit_compile, entry.variable))


# Kernels.


def _mark(given: tuple[bool, ...], refs: Refs, inputs: Inputs) -> Tensors:
    started = ProgressRef("started", refs)
    before = started.read() > 0
    started.write(before | ops.convert_to_tensor(np.array(given)))
    return {"started": before}


def _weight(refs: Refs, rows: range | None) -> Ref:
    return refs["weight"] if rows is None else Share(refs["weight"], rows)


def _copy(rows: range | None, refs: Refs, inputs: Inputs) -> Tensors:
    slot = refs["slot"].read()
    weight = ops.cast(_weight(refs, rows).read(), slot.dtype)
    refs["slot"].write(ops.where(inputs.gate["started"], slot, weight))
    return {}


def _tick(follower: Follower, dtype: str, refs: Refs, inputs: Inputs) -> Tensors:
    done = refs["iterations"].read()
    follows = (inputs.gate["inner_count"] != done) & (ProgressRef("started", refs).read() > 0)
    refs["iterations"].write(inputs.gate["inner_count"])
    step = hyperparameters_now(follower.numbers, refs, inputs)
    step["count"] = ops.cast(done + 1, dtype)
    step |= follower.step_scalars(Step(**{**follower.constants, **step}, iteration=done + 1))
    scalars = {name: ops.convert_to_tensor(value) for name, value in step.items()}
    return Inputs(step=scalars, gate={"follows": follows, "done": done}).flat()


def _follow(
    follower: Follower,
    constraint: Constraint | None,
    rows: range | None,
    refs: Refs,
    inputs: Inputs,
) -> Tensors:
    slot, target = refs["slot"].read(), _weight(refs, rows)
    weight = ops.cast(target.read(), slot.dtype)
    scalars = {
        name: ops.cast(x, slot.dtype) if "float" in ops.dtype(x) else x
        for name, x in inputs.step.items()
    }
    new_weight, new_slot = follower.follow(weight, slot, Step(**{**follower.constants, **scalars}))
    refs["slot"].write(ops.where(inputs.gate["follows"], new_slot, slot))
    if new_weight is not None:
        moves = inputs.gate["follows"]
        if constraint is not None:  # The inner optimizer has constrained the rest.
            moves = moves & ops.any(new_weight != weight)
            new_weight = constraint.function(new_weight)
        dtype, first_row = ops.dtype(refs["weight"].read()), rows.start if rows else 0
        if follower.rounds and dtype in HALF_PRECISION:
            seed = seed_of(inputs.gate["done"], inputs.gate["position"])
            target = Coded("followed", HalfPrecision(dtype), [target], "float32", seed, first_row)
        target.write(ops.where(moves, new_weight, weight))
    return {}
