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
from ..state.rounding import HALF_PRECISION, seed_of
from ..types import Call, Inputs, Kernel, Refs, Step, Tensor, Tensors
from .plan import Constraint, JitCompile, compiles
from .step_table import hyperparameters_now
from .views import Coded


@dataclass(frozen=True, eq=False)
class Follower:
    """A wrapper's hooks and structural settings. A change of those makes a new one."""

    step_scalars: Callable[[Step], Tensors]
    follow: Callable[[Tensor, Tensor, Step], tuple[Tensor, Tensor]]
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
    inputs = {entry: Inputs(gate={"started": started[entry.row]}) for entry in entries}
    state.backend.run_all([_call(Kernel(_copy), follower, e, inputs[e]) for e in entries])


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
    positions = ledger.position_tensors() if follower.rounds else {}
    for entry in entries:
        kernel = Kernel(_follow, (follower, Constraint.of(entry.variable)))
        gate = {"follows": follows[entry.row]}
        if positions:
            gate |= {"done": scalars.gate["done"], "position": positions[entry]}
        calls.append(_call(kernel, follower, entry, Inputs(step=scalars.step, gate=gate)))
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


def _copy(refs: Refs, inputs: Inputs) -> Tensors:
    slot = refs["slot"].read()
    weight = ops.cast(refs["weight"].read(), slot.dtype)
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
    follower: Follower, constraint: Constraint | None, refs: Refs, inputs: Inputs
) -> Tensors:
    slot = refs["slot"].read()
    weight = ops.cast(refs["weight"].read(), slot.dtype)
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
        target, dtype = refs["weight"], ops.dtype(refs["weight"].read())
        if follower.rounds and dtype in HALF_PRECISION:
            seed = seed_of(inputs.gate["done"], inputs.gate["position"])
            target = Coded("followed", HalfPrecision(dtype), [target], "float32", seed)
        target.write(ops.where(moves, new_weight, weight))
    return {}
