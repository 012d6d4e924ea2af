"""The update of a subclass that overrides `update_step`, whose last pass is in three parts.

As in Keras, accumulation, clipping and decay come before the override. It may then call the rule,
through `super().update_step`. After it come the constraint, the moving average and the count.
"""

import functools
from collections.abc import Callable, Mapping
from dataclasses import replace

from keras import ops

from ..options.hyperparameters import as_scalar
from ..state.ledger import Entry
from ..state.optimizer_state import OptimizerState
from ..types import Inputs, Refs, Tensor, Tensors, Variable
from . import gradient_pass, reporting, weight_pass
from .operands import Operands
from .pipeline import Update
from .plan import Options
from .step_table import Layout, count_update, rule_scalars


class CustomUpdate(Update):
    def __init__(
        self,
        state: OptimizerState,
        options: Options,
        gradients: Mapping[Entry, Tensor],
        update_step: Callable[[Tensor, Variable, Tensor], None],
    ) -> None:
        super().__init__(state, options, gradients)
        self._update_step = update_step

    def run(self, varying: Tensors) -> None:
        # The rule's scalars are worked out again, from the state that this update found.
        self._found = {n: ops.copy(v.value) for n, v in self.state.ledger.state_of("rule").items()}
        super().run(varying)

    def _write(self) -> None:
        state = self.state
        self._pass(weight_pass.update, [entry for entry in self.inputs if entry.overwritten])
        prepared = self._pass(_before, [entry for entry in self.inputs if not entry.overwritten])
        self._report(prepared)
        for entry, given in prepared.items():
            self.inputs[entry] = replace(self.inputs[entry], touched=given.get("touched"))
            if not given:
                continue
            call = functools.partial(self._override, entry, given)
            if "moves" in given:
                written = [entry.variable, *entry.stored.values(), *(v for v, _ in state.own)]
                state.backend.run_if(given["moves"], call, written)
            else:
                call()
        self._pass(_after, prepared)
        self._once(_count, {"iterations": state.counter}, {})

    def _override(self, entry: Entry, given: Tensors) -> None:
        self._update_step(given["gradient"], entry.variable, given["learning_rate"])

    def run_rule(self, gradient: Tensor, variable: Variable, learning_rate: Tensor) -> None:
        """What `super().update_step` does inside the override."""
        entry = self.state.entry(variable)
        call = self._call(_rule, entry)
        inputs = replace(
            call.inputs,
            gradient=ops.reshape(ops.convert_to_tensor(gradient), entry.shape),
            step={"learning_rate": as_scalar(learning_rate, entry.dtype)},
            gate=call.inputs.gate | {"iteration": self.state.counter.value + 1},
            found=self._found,
        )
        self.state.backend.run_all([replace(call, inputs=inputs)])


# Kernels.


def _before(operands: Operands) -> Tensors:
    if not weight_pass.has_gradient(operands):
        return {}
    old, (operands, accumulators) = operands.read(), gradient_pass.accumulated(operands)
    gradient, weight, _ = weight_pass.arguments(operands, gradient_pass.clipped(operands), old)
    report = reporting.of_gradient(operands) if operands.options.reports else {}
    if operands.plan.decays:
        decayed = {"weight": operands.where("moves", weight, old["weight"])}
        operands.write(weight_pass.on_touched_rows(operands, decayed, old))
    operands.write(accumulators)
    outputs = {
        "gradient": gradient,
        "learning_rate": operands.scalars.step["learning_rate"],
        "moves": operands.scalars.gate.get("moves"),
        "touched": operands.inputs.touched,
    }
    return report | {name: x for name, x in outputs.items() if x is not None}


def _rule(operands: Operands) -> Tensors:
    # The rule's scalars may depend on the learning rate, which the override has chosen.
    inputs, rule = operands.inputs, operands.rule
    step = operands.scalars.step | inputs.step
    found = {name: operands.cast(x) for name, x in inputs.found.items()}
    own = rule_scalars(rule, step, inputs.gate["iteration"], found, {})
    scalars = replace(operands.scalars, step=step, rule=own)
    old = operands.read()
    slots = {name: x for name, x in old.items() if name != "weight"}
    gradient = operands.cast(inputs.gradient)
    new = rule.apply(gradient, old["weight"], slots, operands.step_from(scalars))
    operands.write(weight_pass.on_touched_rows(operands, new, old))
    return {}


def _after(operands: Operands) -> Tensors:
    old, new, plan = operands.read(), {}, operands.plan
    if weight_pass.has_gradient(operands) and (plan.constraint or plan.settings.group_lasso):
        weight = weight_pass.constrained(operands, old["weight"])
        new = {"weight": operands.where("moves", weight, old["weight"])}
        new = weight_pass.on_touched_rows(operands, new, old)
    operands.write(new | weight_pass.with_average(operands, new.get("weight", old["weight"])))
    return {}


def _count(layout: Layout, dtype: str, refs: Refs, inputs: Inputs) -> Tensors:
    count_update(refs, layout.read(inputs, dtype).gate)
    return {}
