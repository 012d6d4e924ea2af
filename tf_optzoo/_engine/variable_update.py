"""What happens to one variable: the bodies of the per-variable kernels."""

import functools
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from keras import ops

from .clipper import Clipper, GlobalClipper, TensorClipper
from .groups import Settings
from .ledger import Entry
from .norms import norm, shrink_factor, unit_norms
from .state import within
from .types import Refs, Step, Tensor, Tensors

if TYPE_CHECKING:
    from .clock import Clock
    from .optimizer import Optimizer

# Slots of the engine's own. A rule never sees them.
ENGINE_SLOTS = ("accumulator", "accumulated_rows", "moving_average")


@dataclass(frozen=True)
class Plan:
    """The optimizer's options, as they shape an update."""

    jit_compile: bool | str
    clippers: tuple[Clipper, ...]
    lazy: bool
    marks_rows: bool
    decays: bool
    rule_only: bool = False
    loss_scale: float | None = None
    accumulation_steps: int | None = None
    skip_nonfinite: bool = False
    ema_momentum: float | None = None
    ema_overwrite_frequency: int | None = None

    @property
    def key(self) -> Hashable:
        """What can differ between plans with no hyperparameter set, which clears the kernels."""
        return self.rule_only, self.skip_nonfinite

    def jit(self, entry: Entry | None) -> bool:
        return compiles(self.jit_compile, entry)


def compiles(jit_compile: bool | str, entry: Entry | None) -> bool:
    # A user's constraint may hold any op, and XLA would fail with the update half made.
    constraint = entry and entry.variable.constraint
    unknown = constraint and not type(constraint).__module__.startswith("keras.")
    return not unknown if jit_compile == "auto" else bool(jit_compile)


@dataclass(frozen=True)
class VariableUpdate:
    """The kernels of all variables that are treated alike.

    Their inputs are `gradient` (absent for `None`), the `step` row, each global clipper's factor,
    the rule's new state and, for a sparse gradient, its `rows` or a `touched` mask.
    """

    rule: "Optimizer"
    plan: Plan
    clock: "Clock"
    settings: Settings
    decays: bool
    constraint: Any
    overwritten: bool
    dtype: str

    @property
    def key(self) -> Hashable:
        constraint = id(self.constraint)
        return self.plan.key, self.settings, self.decays, constraint, self.overwritten, self.dtype

    @property
    def by_rows(self) -> bool:
        """Whether a lazy update can leave the other rows unread. If not, it masks them."""
        plan = self.plan
        whole = plan.accumulation_steps or plan.ema_momentum is not None or self.overwritten
        return plan.lazy and not (whole or self.constraint or self.settings.group_lasso)

    def finite(self, refs: Refs, inputs: Tensors) -> Tensors:
        gradient = self._clipped(refs, inputs, stages=0)
        return {"finite": ops.cast(ops.all(ops.isfinite(gradient)), self.dtype)}

    def norm(self, stage: int, refs: Refs, inputs: Tensors) -> Tensors:
        return {"norm": norm(self._clipped(refs, inputs, stage))}

    def measure(self, refs: Refs, inputs: Tensors) -> Tensors:
        step = self._step(inputs)
        old = self._read(refs, inputs)
        gradient, weight, slots = self._arguments(self._clipped(refs, inputs), old, step)
        measures = self.rule.measure(gradient, weight, slots, step)
        return {name: ops.where(step.moves, x, ops.zeros_like(x)) for name, x in measures.items()}

    def write(self, refs: Refs, inputs: Tensors) -> Tensors:
        step = self._step(inputs)
        if self.overwritten:
            new = self._overwritten(refs, inputs, step)
        else:
            old, new = self._read(refs, inputs), {}
            if "gradient" in inputs or self.plan.accumulation_steps:
                new = self._moved(refs, inputs, old, step)
            if self.plan.ema_momentum is not None:
                new |= self._averaged(
                    self.plan.ema_momentum, new.get("weight", old["weight"]), refs, step
                )
        for name, value in new.items():
            if "rows" in inputs and self._is_by_row(name, refs):
                refs[name].write_rows(inputs["rows"], value)  # type: ignore[attr-defined]
            else:
                refs[name].write(value)
        return {}

    def _step(self, inputs: Tensors) -> Step:
        step = self.clock.step(inputs["step"], self.dtype)
        new_state = {n: ops.cast(x, self.dtype) for n, x in within("state.", inputs).items()}
        step.previous_state = within("old.", vars(step))
        step.state = new_state or step.previous_state
        step.layer_adaptation = self.settings.layer_adaptation
        step.touched = inputs.get("touched")
        return step

    @staticmethod
    def _is_by_row(name: str, refs: Any) -> bool:
        return refs[name].shape == refs["weight"].shape

    def _read(self, refs: Any, inputs: Tensors) -> Tensors:
        """The weight and the rule's slots, or the gradient's rows of them."""
        values = {
            name: ref.read_rows(inputs["rows"])
            if "rows" in inputs and self._is_by_row(name, refs)
            else ref.read()
            for name, ref in refs.items()
            if name not in ENGINE_SLOTS
        }
        return values | {"weight": ops.cast(values["weight"], self.dtype)}

    def _summed(self, refs: Refs, inputs: Tensors) -> Tensor:
        """The unscaled gradient, plus what has accumulated."""
        if "gradient" not in inputs:
            return refs["accumulator"].read()
        gradient = ops.cast(inputs["gradient"], self.dtype)
        if self.plan.loss_scale:
            gradient = gradient / self.plan.loss_scale
        return refs["accumulator"].read() + gradient if self.plan.accumulation_steps else gradient

    def _clipped(self, refs: Refs, inputs: Tensors, stages: int | None = None) -> Tensor:
        gradient = self._summed(refs, inputs)
        if self.plan.accumulation_steps:
            gradient = gradient / self.plan.accumulation_steps
        for stage, clipper in enumerate(self.plan.clippers[:stages]):
            if isinstance(clipper, GlobalClipper):
                gradient = gradient * ops.cast(inputs[f"clip_{stage}"], self.dtype)
            elif isinstance(clipper, TensorClipper):
                weight = (
                    ops.cast(refs["weight"].read(), self.dtype) if clipper.needs_weights else None
                )
                gradient = clipper.clip(gradient, weight)
        return gradient

    def _arguments(
        self, gradient: Tensor, old: Tensors, step: Step
    ) -> tuple[Tensor, Tensor, Tensors]:
        """The gradient with its penalties, the decayed weight and the slots: what a rule takes."""
        slots = dict(old)
        weight = slots.pop("weight")
        if not self.plan.rule_only:
            if self.settings.l1:
                gradient = gradient + self.settings.l1 * ops.sign(weight)
            if self.settings.l2:
                gradient = gradient + self.settings.l2 * weight
            if self.decays:
                weight = self.rule.decay(weight, step)
        return gradient, weight, slots

    def _ruled(self, gradient: Tensor, old: Tensors, step: Step) -> Tensors:
        weight, slots = self.rule.update(*self._arguments(gradient, old, step), step)
        if self.settings.group_lasso and not self.plan.rule_only:
            threshold = step.learning_rate * self.settings.group_lasso
            weight = weight * (1 - shrink_factor(unit_norms(weight), threshold))
        if self.constraint is not None:
            weight = ops.cast(self.constraint(weight), self.dtype)
        return old | slots | {"weight": weight}

    def _moved(self, refs: Refs, inputs: Tensors, old: Tensors, step: Step) -> Tensors:
        plan, kept = self.plan, {}
        if plan.accumulation_steps:
            kept["accumulator"] = self._summed(refs, inputs)
            if "accumulated_rows" in refs:
                now = ops.cast(inputs.get("touched", "gradient" in inputs), self.dtype)
                kept["accumulated_rows"] = refs["accumulated_rows"].read() + now
                step.touched = kept["accumulated_rows"] > 0
        ruled = functools.partial(self._ruled, self._clipped(refs, inputs), old, step)
        if plan.accumulation_steps and not self.rule.supports_lazy:
            new = ops.cond(step.moves, ruled, lambda: old)  # Such rules can be costly.
        elif plan.accumulation_steps or plan.skip_nonfinite:
            new = {name: ops.where(step.moves, x, old[name]) for name, x in ruled().items()}
        else:
            new = ruled()
        if plan.lazy and step.touched is not None:
            for name in (n for n in new if self._is_by_row(n, refs)):
                new[name] = ops.where(step.touched, new[name], old[name])
        return new | {name: ops.where(step.due, ops.zeros_like(x), x) for name, x in kept.items()}

    def _averaged(self, momentum: float, weight: Tensor, refs: Refs, step: Step) -> Tensors:
        old = refs["moving_average"].read()
        average = ops.where(step.count == 1, weight, old + (1 - momentum) * (weight - old))
        new = {"moving_average": ops.where(step.applies, average, old)}
        if self.plan.ema_overwrite_frequency:
            new["weight"] = ops.where(step.applies & step.ema_overwrites, average, weight)
        return new

    def _overwritten(self, refs: Refs, inputs: Tensors, step: Step) -> Tensors:
        """A float8 layer's scale: the largest that was proposed since the last update."""
        old, new = ops.cast(refs["weight"].read(), self.dtype), {}
        value = ops.cast(inputs["gradient"], self.dtype) if "gradient" in inputs else None
        if self.plan.accumulation_steps:
            largest = refs["accumulator"].read()
            value = largest if value is None else ops.maximum(largest, value)
            new["accumulator"] = ops.where(step.due, ops.zeros_like(value), value)
        return new if value is None else new | {"weight": ops.where(step.moves, value, old)}
