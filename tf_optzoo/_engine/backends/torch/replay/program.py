"""A kernel's ops, recorded once and replayed on many weights at a time.

On a GPU each op is a launch, and each result is an allocation. So the replay takes lists of
tensors, and leaves a result in the memory of an argument that nothing reads again.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from ....types import Tensor, Tensors
from .foreach import Each, filled, overwritable, replay
from .recorder import Op, Recorder, Value


@dataclass(frozen=True)
class _Step:
    op: Op
    spent: frozenset[Value]  # What it is the last to read.
    into: Value | None = None


@dataclass(frozen=True, eq=False)
class Program:
    """The ops from a kernel's variables and inputs to what it writes and returns."""

    signature: Hashable
    variables: dict[str, Value]
    inputs: dict[Any, Value]
    constants: dict[Value, Tensor]
    steps: Sequence[_Step]
    written: dict[str, Value]
    outputs: dict[Any, Value]

    def run(self, arguments: Sequence[tuple[Tensors, Tensors]]) -> list[Tensors]:
        """Run on each pair of variables' values and inputs, and write the values in place."""
        known: dict[Value, Any] = dict(self.constants)
        for part, names in enumerate((self.variables, self.inputs)):
            for name, value in names.items():
                tensors = Each(own[part][name] for own in arguments)
                known[value] = tensors[0] if all(x is tensors[0] for x in tensors) else tensors
        for step in self.steps:
            results = replay(step.op, step.into, known, len(arguments))
            known.update(zip(step.op.results, results, strict=True))
            for value in step.spent:
                del known[value]
        places = range(len(arguments))
        for name, value in self.written.items():
            targets = [values[name] for values, _ in arguments]
            if filled(value, known, 0) is not targets[0]:
                torch._foreach_copy_(targets, [filled(value, known, i) for i in places])
        return [{name: filled(x, known, i) for name, x in self.outputs.items()} for i in places]


def record(
    function: Callable[[Tensors, Tensors], tuple[Tensors, Tensors]],
    values: Tensors,
    inputs: dict[Any, Tensor],
) -> Program | None:
    """Record a pure function. Return `None` if its ops may differ from one run to the next."""
    values, inputs = ({name: x.detach() for name, x in part.items()} for part in (values, inputs))
    recorder = Recorder()
    variables, given = ({n: recorder.new(x) for n, x in part.items()} for part in (values, inputs))
    with recorder:
        results = function(values, inputs)
    if not recorder.is_repeatable:
        return None
    written, outputs = ({n: recorder.known(x, set()) for n, x in r.items()} for r in results)
    others = {*outputs.values(), *(value for name, value in written.items() if name != "weight")}
    wanted = {*written.values(), *outputs.values()}
    ops = [step.op for step in _steps(recorder.ops, wanted)]
    first = {step.op.results for step in _steps(ops, others)}
    # The weight's own ops come last, when the gradient has been read: it may be a weight's memory.
    steps = _steps(sorted(ops, key=lambda op: op.results not in first), wanted)
    ends = {variables[name]: x for name, x in written.items() if x not in outputs.values()}
    gradients = {value for name, value in given.items() if name == ("gradient",)}
    steps = _in_place(steps, recorder.types, ends, {variables.get("weight"): gradients})
    types = [(x.dtype, x.device) for x in (*values.values(), *inputs.values())]
    signature = repr((variables, given, types, recorder.contents, steps, written, outputs))
    return Program(signature, variables, given, recorder.constants, steps, written, outputs)


def _steps(ops: Sequence[Op], results: set[Value]) -> list[_Step]:
    """The ops that lead to `results`."""
    needed, steps = set(results), []
    for op in reversed(ops):
        if needed.intersection(op.results):
            steps.append(_Step(op, op.reads - needed))
            needed |= op.reads
    return steps[::-1]


def _in_place(
    steps: Sequence[_Step],
    types: dict[Value, Any],
    ends: dict[Value, Value],
    waits_for: dict[Any, set[Value]],
) -> list[_Step]:
    """The steps, each with the argument that it may overwrite.

    That is a temporary, or a variable whose new value in `ends` is then left in its own memory.
    A variable stays as it is until the values that it `waits_for` have been read.
    """
    views = [step.op for step in steps if step.op.function.is_view]
    shared = {value for op in views for value in (*op.reads, *op.results)}
    unread = {value for step in steps for value in step.op.reads}
    homes: dict[Value, Value | None] = {variable: variable for variable in ends}
    planned = []
    for step in steps:
        result, unread = step.op.results[0], unread - step.spent
        free = [
            x
            for x in overwritable(step.op)
            if isinstance(x, Value) and x in step.spent - shared and x in homes
            if types[x] == types[result] and types[x][0] and not waits_for.get(x, set()) & unread
        ]
        into = min(free, key=lambda x: homes[x] is None, default=None)
        if torch.Tag.pointwise in step.op.function.tags:  # Its result has memory of its own.
            homes[result] = into and homes[into]
        planned.append(replace(step, into=into))
    used = {step.into for step in planned}
    kept = {old: new for old, new in ends.items() if old not in used or homes.get(new) == old}
    return planned if kept == ends else _in_place(steps, types, kept, waits_for)
