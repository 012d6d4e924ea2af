"""One update, as a series of kernels.

Each pass over the variables is one kernel a variable, traced once a shape. Passes that need a
whole-model number only measure; the last one writes, in place. Each pass derives the clipped
gradient anew from the raw one, so no copy of the gradients is ever stored.
"""

import dataclasses
import functools
from collections.abc import Callable, Hashable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from keras import ops

from . import state as saved_state
from .clipper import GlobalClipper
from .clock import Clock
from .ledger import Entry
from .norms import norm
from .plain_backend import Call
from .types import Refs, Step, Tensor, Tensors
from .variable_update import Plan, VariableUpdate

if TYPE_CHECKING:
    from .optimizer import Optimizer


class Prepared(NamedTuple):
    """What the engine passes to `update_step` in the place of a bare learning rate."""

    pipeline: "Pipeline"
    inputs: Tensors


class Pipeline:
    def __init__(self, optimizer: "Optimizer", plan: Plan) -> None:
        self._optimizer = optimizer
        self._plan = plan
        self._ledger = optimizer._ledger
        self._clock = Clock(optimizer, plan)

    def run(self, gradients: Mapping[Entry, Tensor], scalars: Tensors) -> None:
        """Update each entry. `scalars` has the rate and the decay; a gradient may be `None`."""
        optimizer, plan = self._optimizer, self._plan
        inputs = {entry: self._gradient_inputs(entry, g) for entry, g in gradients.items()}
        measured = [
            e for e in inputs if not e.overwritten and (inputs[e] or plan.accumulation_steps)
        ]
        if plan.skip_nonfinite and measured:
            scalars = scalars | self._measure(VariableUpdate.finite, measured, inputs)
        rows = self._clock.tick([e for e, g in gradients.items() if g is not None], scalars)
        for entry, own in inputs.items():
            own["step"] = rows[entry.row]

        def share(values: Tensors) -> None:
            for own in inputs.values():
                own.update(values)

        for stage, clipper in enumerate(plan.clippers if measured else ()):
            if isinstance(clipper, GlobalClipper):
                norms = self._measure(VariableUpdate.norm, measured, inputs, stage)
                name = f"clip_{stage}"
                factor = self._advance(f"{name}_", _clip(clipper), norms, rows[-1])["factor"]
                share({name: factor})
        if measured and optimizer.whole_model_state():
            totals = {}
            if optimizer._measures:
                totals = self._measure(VariableUpdate.measure, measured, inputs)
            share(self._advance("rule_", self._advance_rule, totals, rows[-1]))
        # A direct call of `update_step` is what began a run of the rule alone.
        if optimizer._has_own_update_step and not plan.rule_only:
            for entry, own in inputs.items():
                gradient = own.pop("gradient", None)
                optimizer.update_step(gradient, entry.variable, Prepared(self, own))
        else:
            self._write(inputs)

    def write(self, gradient: Tensor, variable: Any, prepared: Prepared) -> None:
        entry = self._ledger.by_key[self._optimizer._key(variable)]
        inputs = prepared.inputs if gradient is None else prepared.inputs | {"gradient": gradient}
        self._write({entry: inputs})

    def _write(self, inputs: Mapping[Entry, Tensors]) -> None:
        calls = [self._call(VariableUpdate.write, e, own, e.slots) for e, own in inputs.items()]
        self._optimizer._backend.run_all(calls)

    def _gradient_inputs(self, entry: Entry, gradient: Tensor) -> Tensors:
        if gradient is None:
            return {}
        if not self._optimizer._backend.is_sparse(gradient):
            known = None not in tuple(gradient.shape)
            return {"gradient": gradient if known else ops.reshape(gradient, entry.shape)}
        from . import tf_sparse

        if self._update_of(entry).by_rows:
            rows, values = tf_sparse.distinct_rows(gradient, entry.dtype, self._plan.jit(entry))
            return {"gradient": values, "rows": rows}
        inputs = {"gradient": tf_sparse.to_dense(gradient, entry.shape, entry.dtype)}
        if self._plan.marks_rows:
            inputs["touched"] = tf_sparse.touched_rows(gradient, entry.shape)
        return inputs

    def _update_of(self, entry: Entry) -> VariableUpdate:
        # Multipliers and decays arrive as numbers, so groups that differ in them share a trace.
        decay = entry.settings.weight_decay
        return VariableUpdate(
            rule=self._optimizer,
            plan=self._plan,
            clock=self._clock,
            settings=dataclasses.replace(entry.settings, lr_multiplier=1.0, weight_decay=None),
            decays=bool(self._plan.decays if decay is None else decay),
            constraint=None if self._plan.rule_only else entry.variable.constraint,
            overwritten=entry.overwritten,
            dtype=entry.dtype,
        )

    def _call(
        self, body: Callable[..., Tensors], entry: Entry, inputs: Tensors, slots: Any, *args: Any
    ) -> Call:
        update = self._update_of(entry)
        return Call(
            (body, update.key, args),
            functools.partial(body, update, *args),
            {"weight": entry.variable, **slots},
            inputs,
            self._plan.jit(entry),
        )

    def _measure(
        self,
        body: Callable[..., Tensors],
        entries: list[Entry],
        inputs: Mapping[Entry, Tensors],
        *args: Hashable,
    ) -> Tensors:
        """Run a read-only pass. Return a vector, over the entries, for each of its outputs."""
        calls, dtype = [], self._ledger.dtype
        for entry in entries:
            slots = entry.slots
            if body is not VariableUpdate.measure:
                slots = {name: slots[name] for name in slots if name == "accumulator"}
            calls.append(self._call(body, entry, inputs[entry], slots, *args))
        results = [
            result if entry.dtype == dtype else _cast(result, dtype)
            for entry, result in zip(entries, self._optimizer._backend.run_all(calls), strict=True)
        ]
        return {name: ops.stack([result[name] for result in results]) for name in results[0]}

    def _advance(
        self,
        prefix: str,
        decide: Callable[[Tensors, Tensors, Step], tuple[Tensors, Tensors]],
        measures: Tensors,
        row: Tensor,
    ) -> Tensors:
        """Advance the whole-model state whose names start with `prefix`."""
        dtype = self._ledger.dtype

        def body(refs: Refs, inputs: Tensors) -> Tensors:
            inputs = dict(inputs)
            step = self._clock.step(inputs.pop("step"), dtype)
            old = {name: ref.read() for name, ref in refs.items()}
            outputs, new = decide(inputs, old, step)
            for name, value in new.items():
                refs[name].write(ops.where(step.applies, value, old[name]))
            return outputs

        variables = saved_state.within(prefix, self._ledger.state)
        inputs = measures | {"step": row}
        call = Call((prefix, self._plan.key), body, variables, inputs, self._plan.jit(None))
        return self._optimizer._backend.run(call)

    def _advance_rule(self, measures: Tensors, old: Tensors, step: Step) -> tuple[Tensors, Tensors]:
        step.state = old
        new = old | self._optimizer.advance({n: ops.sum(v) for n, v in measures.items()}, step)
        return {f"state.{name}": value for name, value in new.items()}, new


def _clip(clipper: GlobalClipper) -> Callable[[Tensors, Tensors, Step], tuple[Tensors, Tensors]]:
    def decide(measures: Tensors, old: Tensors, step: Step) -> tuple[Tensors, Tensors]:
        factor, new = clipper.factor(norm(measures["norm"]), old)
        return {"factor": factor}, new

    return decide


def _cast(tensors: Tensors, dtype: str) -> Tensors:
    return {name: ops.cast(value, dtype) for name, value in tensors.items()}
