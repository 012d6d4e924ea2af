"""The base class of every algorithm."""

import dataclasses
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY
from typing import Annotated, Any, ClassVar, Literal, Self

from keras import ops

from ..clipping import ByGlobalNorm, ByNorm, ByValue
from . import evaluation, selection
from .backend import Backend
from .base import Base
from .clipper import Clipper, GlobalClipper
from .groups import Group, Settings, group_config, resolve
from .hyperparameters import (
    NonNegative,
    Period,
    Positive,
    Scheduled,
    UnitInterval,
    current_value,
    number,
    sequence_of,
)
from .ledger import Entry
from .pipeline import Pipeline, Prepared
from .state import within
from .types import Shape, Slot, Step, Tensor, Tensors, Variable
from .variable_update import ENGINE_SLOTS, Plan

_AtLeastTwo = Annotated[int, number("a whole number, at least 2", lambda x: x >= 2, int)]
_EXCLUSIONS = "weight_decay_exclusions"


class Optimizer(Base):
    """The base class of every algorithm, and of your own.

    A subclass declares its hyperparameters as annotated attributes, its slots in `slots`, and its
    formula in `update`. Compilation, distribution, groups, clipping and saving follow.

    Args:
        learning_rate: A number, a Keras schedule, a variable, or a callable with no arguments.
        weight_decay: Decoupled decay, `w −= lr·weight_decay·w`, unless the algorithm has its own
            place for it. It may be a schedule.
        clipnorm: Shorthand for a leading `clipping.ByNorm`.
        clipvalue: Shorthand for a leading `clipping.ByValue`.
        global_clipnorm: Shorthand for a leading `clipping.ByGlobalNorm`.
        use_ema: Keep a moving average of the weights. `fit` ends by putting it in the model.
        ema_momentum: That average's momentum.
        ema_overwrite_frequency: Replace the weights by the average after so many updates.
        loss_scale_factor: A fixed loss scale, which gradients are divided by.
        gradient_accumulation_steps: Update once in so many calls, with the mean gradient.
            Schedules and the moving average count updates, not calls.
        name: The optimizer's name.
        groups: `Group`s: settings by layer.
        clipping: `tf_optzoo.clipping` objects, applied in order to the sum over replicas.
        lazy: Let a sparse gradient touch only its rows, and their slots. Otherwise it gives
            exactly the dense result.
        skip_nonfinite: Let a gradient with NaN or infinity change no weight, slot or update
            count. `skipped_updates` counts them.
        jit_compile: Compile the update with XLA, even when the model's step is not compiled.
            `"auto"` leaves out variables whose constraint is not one of Keras' own.

    Example:
        >>> class SignSGD(tf_optzoo.Optimizer):
        ...     learning_rate: tf_optzoo.hyperparameters.Scheduled = 0.5
        ...
        ...     def update(self, gradient, weight, slots, step):
        ...         return weight - step.learning_rate * keras.ops.sign(gradient), slots
        >>> weight = keras.Variable([1.0, 1.0])
        >>> SignSGD().apply([[3.0, -4.0]], [weight])
        >>> weight.numpy().tolist()
        [0.5, 1.5]
    """

    learning_rate: Scheduled = 1e-3
    _: KW_ONLY
    weight_decay: Scheduled | None = None
    clipnorm: NonNegative | None = None
    clipvalue: NonNegative | None = None
    global_clipnorm: NonNegative | None = None
    use_ema: bool = False
    ema_momentum: UnitInterval = 0.99
    ema_overwrite_frequency: Period | None = None
    loss_scale_factor: Positive | None = None
    gradient_accumulation_steps: _AtLeastTwo | None = None
    name: str | None = None
    groups: Annotated[Sequence[Group], sequence_of(Group)] = ()
    clipping: Annotated[Sequence[Clipper], sequence_of(Clipper)] = ()
    lazy: bool = False
    skip_nonfinite: bool = False
    jit_compile: Literal["auto", True, False] = "auto"

    supports_lazy: ClassVar[bool] = False
    """Whether `update` makes sense on some rows alone."""

    _marks_rows: ClassVar[bool] = False  # Whether to set `step.touched` for a sparse gradient.

    # The rule. Each of these is pure, and is written with `keras.ops`.

    def check(self) -> None:
        """Raise `ValueError` if the hyperparameters do not go together."""

    def slots(self, shape: Shape, layer_adaptation: bool) -> dict[str, Slot]:
        """Declare the state of a weight with this shape and this group setting."""
        return {}

    def step_scalars(self, step: Step) -> Tensors:
        """Return the scalars that `update` needs, such as bias corrections.

        This runs once an update, on vectors over all variables, so it must be elementwise.
        """
        return {}

    def decay(self, weight: Tensor, step: Step) -> Tensor:
        """Return the weight after decoupled decay, or as it is if the rule does the decay."""
        return weight - weight * (step.learning_rate * step.weight_decay)

    def update(
        self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step
    ) -> tuple[Tensor, Tensors]:
        """Return the new weight, and the slots that change."""
        raise NotImplementedError(f"{type(self).__name__} must define `update`.")

    def whole_model_state(self) -> dict[str, Slot]:
        """Declare state that depends on all variables. Then `advance` is called."""
        return {}

    def measure(self, gradient: Tensor, weight: Tensor, slots: Tensors, step: Step) -> Tensors:
        """Return one variable's share of each sum that `advance` needs."""
        return {}

    def advance(self, totals: Tensors, step: Step) -> Tensors:
        """Return the whole-model state that changes, given the sums of `measure`."""
        raise NotImplementedError(f"{type(self).__name__} must define `advance`.")

    def evaluation_weight(self, weight: Tensor, slots: Tensors, state: Tensors) -> Tensor:
        """Return the weight to evaluate, or `None` if that is the trained one."""
        return None

    def _own_groups(self) -> list[Group]:
        """Groups that the algorithm implies. The user's come after them."""
        return []

    def _own_clippers(self) -> list[Clipper]:
        """Clipping that is part of the algorithm. It comes after the user's."""
        return []

    # Keras' interface.

    @Backend.untransformed
    def apply(
        self, grads: Iterable[Tensor], trainable_variables: Iterable[Variable] | None = None
    ) -> None:
        """Update the variables. Under a strategy, each replica passes its own gradients."""
        grads = list(grads)
        if not grads and not trainable_variables:
            return
        entries = self._entries_for(grads, trainable_variables)
        gradients = {e: self._checked(g, e) for e, g in zip(entries, grads, strict=True)}
        gradients = {e: g for e, g in gradients.items() if not e.frozen}
        self._report_missing(gradients)
        summed = self._backend.sum_over_replicas(
            list(gradients.values()), [entry.overwritten for entry in gradients]
        )
        gradients = {e: g for e, g in zip(gradients, summed, strict=True) if g is not None}
        if self.use_ema or self.gradient_accumulation_steps:
            # These have work to do for a variable that has no gradient this time.
            idle = (e for e in self._default_entries() if e.variable.trainable and e.slots)
            gradients = dict.fromkeys(idle) | gradients
        # Keras' loss scaler looks for overflow on the first replica only.
        guard = self._loss_scaled and self._backend.replica_count() > 1
        self._run(gradients, self.learning_rate, self._plan(guard))

    @Backend.untransformed
    def update_step(self, gradient: Tensor, variable: Variable, learning_rate: Any) -> None:
        """Apply the rule to one variable.

        Called directly, this is the rule alone, as in Keras: no decay, clipping or constraint,
        and `iterations` stays as it is.
        """
        if isinstance(learning_rate, Prepared):
            learning_rate.pipeline.write(gradient, variable, learning_rate)
            return
        (entry,) = self._entries_for([gradient], [variable])
        full = self._plan(guard=False)
        plan = Plan(
            full.jit_compile, tuple(self._own_clippers()), full.lazy, full.marks_rows, False, True
        )
        if not entry.frozen:
            self._run({entry: self._checked(gradient, entry)}, learning_rate, plan)

    def exclude_from_weight_decay(
        self, var_list: Sequence[Variable] | None = None, var_names: Sequence[str] | None = None
    ) -> None:
        """Exempt from decay these variables, and those whose `name` matches a pattern."""
        if self.built:
            raise ValueError(
                "`exclude_from_weight_decay()` must come before the optimizer is built."
            )
        names = [var_names] if isinstance(var_names, str) else var_names or []
        self._excluded_names = [selection.pattern("var_names", name) for name in names]
        self._excluded = selection.checked("var_list", var_list or [])

    def finalize_variable_values(self, var_list: Sequence[Variable]) -> None:
        """With `use_ema`, put the moving average in the model. Keras calls this as `fit` ends."""
        if self.use_ema and self.built:
            chosen = {self._key(variable) for variable in var_list}
            for variable, average in self._evaluation_weights():
                if self._key(variable) in chosen:
                    evaluation.assign(variable, average)

    @property
    def skipped_updates(self) -> Variable:
        """The number of updates that were dropped for a gradient that was not finite."""
        return self._ledger.counters["skipped_updates"]

    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        for saved, group in zip(config["groups"], self.groups, strict=True):
            saved["config"] = group_config(group, self._trained())
        if self._excluded or self._excluded_names:
            variables = selection.to_config(self._excluded, self._trained())
            config[_EXCLUSIONS] = {"var_list": variables, "var_names": self._excluded_names}
        return config

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        config = dict(config)
        exclusions = config.pop(_EXCLUSIONS, {})
        optimizer = super().from_config(config, custom_objects)
        Optimizer.exclude_from_weight_decay(optimizer, **exclusions)
        return optimizer

    # The engine's side.

    def _set_up(self) -> None:
        self._excluded, self._excluded_names = (), []
        self._loss_scaled = False
        for name in ("skipped_updates", "accumulated_steps"):
            self._ledger.counters[name] = self._add_state(name, (), 0, "int")
        self._changed("")

    def _changed(self, name: str) -> None:
        self.check()
        if self.lazy and not self.supports_lazy:
            raise ValueError(
                f"{type(self).__name__} cannot update some rows without the others. Received: "
                "lazy=True. Leave it out, and sparse gradients give the dense result."
            )
        if self.built and (
            name == "groups"
            or self._whole_model_slots() != self._ledger.declared
            or any(not e.frozen and self._slots_for(e) != e.declared for e in self._ledger.entries)
        ):
            raise ValueError(f"`{name}` decides which state there is, so it is fixed once built.")
        # `LossScaleOptimizer` makes itself known only by clearing this as it wraps an optimizer.
        self._loss_scaled |= name == "loss_scale_factor" and self.loss_scale_factor is None

    def _clippers(self) -> tuple[Clipper, ...]:
        shorthands: dict[type, float | None] = {
            ByNorm: self.clipnorm,
            ByValue: self.clipvalue,
            ByGlobalNorm: self.global_clipnorm,
        }
        leading = [kind(limit) for kind, limit in shorthands.items() if limit]
        return (*leading, *self.clipping, *self._own_clippers())

    def _plan(self, guard: bool) -> Plan:
        return Plan(
            jit_compile=self.jit_compile,
            clippers=self._clippers(),
            lazy=self.lazy,
            marks_rows=self.lazy or self._marks_rows,
            decays=self.weight_decay is not None,
            loss_scale=self.loss_scale_factor,
            accumulation_steps=self.gradient_accumulation_steps,
            skip_nonfinite=self.skip_nonfinite or guard,
            ema_momentum=self.ema_momentum if self.use_ema else None,
            ema_overwrite_frequency=self.ema_overwrite_frequency if self.use_ema else None,
        )

    def _run(self, gradients: dict[Entry, Tensor], learning_rate: Any, plan: Plan) -> None:
        values = {"learning_rate": learning_rate, "weight_decay": 0.0}
        for name, field in self._declaration.fields.items():
            if field.scheduled and name != "learning_rate" and getattr(self, name) is not None:
                values[name] = current_value(getattr(self, name), self._counter)
        dtype = self._ledger.dtype
        scalars = {n: ops.cast(Backend.as_gradient(v, dtype), dtype) for n, v in values.items()}
        # It lives and dies with the kernels, whose tables it knows how to read.
        compiled, key = self._backend.compiled, ("pipeline", plan.key)
        if key not in compiled:
            compiled[key] = Pipeline(self, plan)
        pipeline = compiled[key]
        entries = tuple(gradients)
        self._backend.run_update(
            (entries, plan.key, len(self._ledger.cohorts)),
            lambda inputs: pipeline.run(dict(zip(entries, inputs[0], strict=True)), inputs[1]),
            (list(gradients.values()), scalars),
        )

    def _report_missing(self, gradients: dict[Entry, Tensor]) -> None:
        missing = [selection.path_of(e.variable) for e, g in gradients.items() if g is None]
        if missing and not self.gradient_accumulation_steps:
            if len(missing) == len(gradients):
                raise ValueError(f"No gradients provided for any variable: {missing}.")
            warnings.warn(f"Gradients do not exist for variables {missing}.", stacklevel=3)

    def _settle(self, variables: Sequence[Variable]) -> list[Settings]:
        settings = resolve([*self._own_groups(), *self.groups], variables, strict=not self.built)
        return [
            dataclasses.replace(own, weight_decay=0.0)
            if listed or any(re.search(name, variable.name) for name in self._excluded_names)
            else own
            for variable, own, listed in zip(
                variables, settings, selection.select(self._excluded, variables), strict=True
            )
        ]

    def _slots_for(self, entry: Entry) -> dict[str, Slot]:
        slots = {}
        if not entry.overwritten:
            slots = dict(self.slots(entry.shape, entry.settings.layer_adaptation))
            if taken := {"weight", *ENGINE_SLOTS} & set(slots):
                raise ValueError(f"These slot names are the engine's own: {sorted(taken)}.")
            if self.use_ema:
                slots["moving_average"] = Slot()
        if self.gradient_accumulation_steps:
            slots["accumulator"] = Slot()
            if (self.lazy or self._marks_rows) and entry.shape:
                slots["accumulated_rows"] = Slot(
                    shape=entry.shape[:1] + (1,) * (len(entry.shape) - 1)
                )
        return slots

    def _whole_model_slots(self) -> dict[str, Slot]:
        slots = {f"rule_{name}": slot for name, slot in self.whole_model_state().items()}
        for stage, clipper in enumerate(self._clippers()):
            if isinstance(clipper, GlobalClipper):
                slots |= {f"clip_{stage}_{name}": slot for name, slot in clipper.state().items()}
        return slots

    @property
    def _measures(self) -> bool:
        return type(self).measure is not Optimizer.measure

    @property
    def _has_own_update_step(self) -> bool:
        """Whether a user's method must see each variable. If not, the backend sees all at once."""
        classes = type(self).__mro__
        subclasses = classes[: classes.index(Optimizer)]
        users = (c for c in subclasses if not c.__module__.startswith("tf_optzoo."))
        return any("update_step" in vars(owner) for owner in (self, *users))

    def _progress_names(self) -> tuple[str, ...]:
        return super()._progress_names() + ("pending",) * bool(self.gradient_accumulation_steps)

    def _evaluation_weights(self) -> Iterator[tuple[Variable, Tensor]]:
        for entry in self._started_entries():
            if "moving_average" in entry.slots:
                yield entry.variable, evaluation.read(entry.slots["moving_average"], entry.dtype)
            elif not entry.overwritten:
                slots, state = (
                    {name: evaluation.read(v, entry.dtype) for name, v in variables.items()}
                    for variables in (entry.slots, within("rule_", self._ledger.state))
                )
                weight = evaluation.read(entry.variable, entry.dtype)
                if (value := self.evaluation_weight(weight, slots, state)) is not None:
                    constraint = entry.variable.constraint
                    yield entry.variable, constraint(value) if constraint else value

    def _swappable_averages(self) -> list[Variable]:
        if not self.use_ema:
            return super()._swappable_averages()
        pairs = [(e.variable, e.slots.get("moving_average")) for e in self._default_entries()]
        if any(average is None or average.dtype != weight.dtype for weight, average in pairs):
            raise ValueError(
                "`SwapEMAWeights` cannot swap frozen groups or half-precision weights. Use "
                "`tf_optzoo.EvaluationWeights`."
            )
        return [average for _, average in pairs]
