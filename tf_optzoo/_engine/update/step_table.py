"""The start of an update: counters advance, and every variable's scalars are worked out.

The rule's `step_scalars` runs once, on vectors, though variables differ in learning rate and age.
Scalars are packed into two tensors, because each argument of a kernel has a cost.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

import keras
import numpy as np
from keras import ops

from ..options.declaration import STEP_CONTEXT
from ..state.ledger import Entry, Ledger, prefix_of
from ..state.optimizer_state import OptimizerState
from ..state.progress import STARTED_WITHOUT_AVERAGE, ProgressRef
from ..types import Call, Inputs, Kernel, Refs, Step, Tensor, Tensors, prefixed, within
from .plan import Options, Rule, compiles

# Whose a scalar is. `step` is what the engine tells the rule, and `gate` what it keeps to itself.
Owner = Literal["gate", "step", "rule", "old_state"]
# A variable's multiplier, its own weight decay, and whether it has a gradient.
Treatment = tuple[float, float | None, bool]


class Column(NamedTuple):
    owner: Owner
    name: str
    is_flag: bool


@dataclass(frozen=True)
class Scalars:
    """One variable's scalars inside a kernel, by owner."""

    gate: Tensors
    step: Tensors
    rule: Tensors
    old_state: Tensors

    def for_clipper(self, stage: int) -> Tensors:
        return within(prefix_of(stage), self.step)

    def for_rule(self, rule: Rule, **context: Any) -> Step:
        return Step(**{**rule.constants, **self.step, **self.rule, **context})


@dataclass(frozen=True)
class Layout:
    """The columns of the vector that all variables share, and of the row that each has."""

    shared: tuple[Column, ...]
    own: tuple[Column, ...]

    def read(self, inputs: Inputs, dtype: str) -> Scalars:
        owned: dict[str, Tensors] = {owner: {} for owner in get_args(Owner)}
        for columns, packed in ((self.shared, inputs.shared), (self.own, inputs.own)):
            for column, value in zip(columns, ops.unstack(ops.cast(packed, dtype)), strict=True):
                owned[column.owner][column.name] = value > 0 if column.is_flag else value
        return Scalars(**owned)


@dataclass(frozen=True)
class StepTable:
    """One update's scalars: a row for each variable, and a last one for the whole model.

    Attributes:
        alike: For each row, the first row that is known to be equal.
    """

    layout: Layout
    shared: Tensor
    rows: Sequence[Tensor]
    alike: Sequence[int]

    def row(self, entry: Entry | None) -> Tensor:
        return self.rows[-1 if entry is None else self.alike[entry.row]]

    def gate(self, name: str) -> Tensor:
        """A gate that is the same for all variables."""
        return self.shared[self.layout.shared.index(Column("gate", name, True))] > 0


def _treatments(ledger: Ledger, with_gradient: Iterable[Entry]) -> tuple[Treatment, ...]:
    given = set(with_gradient)
    return tuple(
        (e.settings.lr_multiplier, e.settings.weight_decay, e in given) for e in ledger.entries
    )


def alike_rows(state: OptimizerState, with_gradient: Iterable[Entry]) -> tuple[int, ...]:
    """For each row of the next table, the first that equals it, if the backend needs to know."""
    if not state.backend.batches_calls:
        return ()
    ledger, compiled = state.ledger, state.backend.compiled
    key = (_treatments, given := tuple(with_gradient), len(ledger.by_key))
    if key not in compiled:
        compiled[key] = _treatments(ledger, given)
    return tuple(ledger.progress.classes(compiled[key]))


def tick(
    state: OptimizerState, options: Options, with_gradient: Sequence[Entry], inputs: Inputs
) -> StepTable:
    """Count the call. `inputs` has the hyperparameters that vary, and any `nonfinite` flags."""
    ledger, backend = state.ledger, state.backend
    settings = _treatments(ledger, with_gradient)
    alike = alike_rows(state, with_gradient) or range(len(settings))
    variables = ledger.counters | ledger.progress.variables()
    variables |= prefixed(prefix_of("rule"), ledger.state_of("rule"))
    if state.hyperparameters.vector is not None:
        variables["hyperparameters"] = state.hyperparameters.vector
    kernel = Kernel(_tick, (options, ledger.dtype, settings))
    packed = backend.run(Call(kernel, variables, inputs, compiles(options.jit_compile)))
    own, shared = sorted(packed)
    return StepTable(Layout(shared[1], own[1]), packed[shared], ops.unstack(packed[own]), alike)


def count_update(refs: Refs, gates: Tensors) -> None:
    done = refs["iterations"].read()
    refs["iterations"].write(done + ops.cast(gates.get("applies", 1), done.dtype))


def hyperparameters_now(numbers: Sequence[str], refs: Refs, inputs: Inputs) -> Tensors:
    """In a kernel, the elements of the hyperparameter vector, and the inputs that vary."""
    values = ops.unstack(refs["hyperparameters"].read()[:, 0]) if numbers else []
    return dict(zip(numbers, values, strict=True)) | inputs.step


def rule_scalars(
    rule: Rule, step: Mapping[str, Tensor], iteration: Tensor, state: Tensors, refs: Refs
) -> dict:
    known = {**rule.constants, **step}

    def one_minus(name: str) -> Tensor:
        if name in rule.numbers and "hyperparameters" in refs:
            return refs["hyperparameters"].read()[rule.numbers.index(name), 1]
        return 1 - known[name]

    context = {"iteration": iteration, "state": state, "one_minus": one_minus}
    scalars = rule.step_scalars(Step(**known | context))
    for name in set(STEP_CONTEXT) & scalars.keys():
        raise ValueError(
            f"{rule.name}.step_scalars returns {name!r}, which every `step` has already. Rename it."
        )
    return scalars


def _tick(
    options: Options,
    dtype: str,
    settings: tuple[Treatment, ...],
    refs: Refs,
    inputs: Inputs,
) -> dict[Any, Tensor]:
    def constant(values: Any, kind: str = dtype) -> Tensor:
        return ops.convert_to_tensor(np.array(values, kind), kind)

    def with_last(vector: Tensor, last: Tensor) -> Tensor:
        return ops.concatenate([vector, ops.reshape(last, (1,))])

    multipliers, decays, given = zip(*settings, strict=True)
    gates, moves = _gates(options, refs, inputs, constant(given, "bool"))
    done = refs["iterations"].read()
    if not (options.rule_only or options.custom):
        count_update(refs, gates)
    progress = ProgressRef("started", refs)
    started = progress.read()
    progress.write(ops.where(moves, ops.ones_like(started), started))
    joined_at = with_last(ProgressRef("joined_at", refs).read(), ops.zeros_like(done))
    count = ops.maximum(done + 1 - joined_at, 1)

    step = {
        n: ops.cast(x, dtype)
        for n, x in hyperparameters_now(options.rule.numbers, refs, inputs).items()
    }
    decay = step.get("weight_decay", options.rule.constants.get("weight_decay") or 0.0)
    if any(own is not None for own in decays):
        inherits = constant([own is None for own in decays] + [1])
        decay = constant([own or 0 for own in decays] + [0]) + inherits * decay
    if any(multiplier != 1 for multiplier in multipliers):
        step["learning_rate"] = step["learning_rate"] * constant([*multipliers, 1])
    step["weight_decay"] = decay if ops.is_tensor(decay) else constant(decay)
    step["count"] = ops.cast(count, dtype)
    step["first"] = with_last(started == 0, done == 0)

    if options.may_pass:
        gates["moves"] = with_last(moves, gates["applies"])
    if options.rounds:
        gates["done"] = done % 2**24  # The table is float32.
    if options.use_ema:
        gates["average_starts"] = (count == 1) | with_last(
            started == STARTED_WITHOUT_AVERAGE, done < 0
        )
    if options.ema_overwrite_frequency:
        gates["average_overwrites"] = (done + 1) % options.ema_overwrite_frequency == 0
    state = {name: ref.read() for name, ref in within(prefix_of("rule"), refs).items()}
    own = rule_scalars(options.rule, step, done + 1, state, refs)
    scalars = Scalars(
        gates,
        step,
        {name: x if ops.is_tensor(x) else constant(x) for name, x in own.items()},
        {name: x for name, x in state.items() if not len(x.shape)},
    )
    return _packed(scalars, dtype, len(settings) + 1)


def _gates(options: Options, refs: Refs, inputs: Inputs, given: Tensor) -> tuple[Tensors, Tensor]:
    """Whether an update is `due` and whether it `applies`; and which variables it moves."""
    if not options.may_pass:
        return {}, given
    due, gates = ops.convert_to_tensor(True), {}
    if options.accumulation_steps:
        calls = refs["accumulated_steps"].read() + (0 if options.flushes else 1)
        due = calls >= (1 if options.flushes else options.accumulation_steps)
        refs["accumulated_steps"].write(ops.where(due, ops.zeros_like(calls), calls))
        pending = ProgressRef("pending", refs)
        given = given | (pending.read() > 0)
        pending.write(given & ~due)
        gates = {"due": due, "calls": ops.maximum(calls, 1)}
    applies = due
    if inputs.each:
        applies = due & ops.all(inputs.each["nonfinite"] == 0)
        skipped = refs["skipped_updates"].read()
        refs["skipped_updates"].write(skipped + ops.cast(due & ~applies, skipped.dtype))
    return gates | {"applies": applies}, given & applies


def _packed(scalars: Scalars, dtype: str, rows: int) -> dict[Any, Tensor]:
    """The keys carry the layout out of the trace."""
    shared: dict[Column, Tensor] = {}
    own: dict[Column, Tensor] = {}
    for owner, values in vars(scalars).items():
        for name, value in values.items():
            is_flag = keras.backend.standardize_dtype(value.dtype) == "bool"
            column, value = Column(owner, name, is_flag), ops.cast(value, dtype)  # type: ignore[arg-type]
            if len(value.shape):
                own[column] = ops.broadcast_to(value, (rows,))
            else:
                shared[column] = value
    return {
        ("shared", tuple(shared)): ops.stack(list(shared.values())),
        ("own", tuple(own)): ops.stack(list(own.values()), axis=1),
    }
