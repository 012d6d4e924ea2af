"""The start of an update: counters advance, and every variable's step scalars are worked out."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import keras
import numpy as np
from keras import ops

from . import state as saved_state
from .ledger import Entry, Ledger
from .plain_backend import Call
from .types import Refs, Step, Tensor, Tensors

if TYPE_CHECKING:
    from .optimizer import Optimizer
    from .variable_update import Plan


class Progress:
    """The cohorts' vectors of one name, read and written as one."""

    def __init__(self, name: str, refs: Refs, ledger: Ledger) -> None:
        self._refs = [refs[f"{name}.{i}"] for i in range(len(ledger.cohorts))]
        self._ends = np.cumsum([cohort[name].shape[0] for cohort in ledger.cohorts]).tolist()

    def read(self) -> Tensor:
        return ops.concatenate([ref.read() for ref in self._refs])

    def write(self, value: Tensor) -> None:
        for ref, start, end in zip(self._refs, [0, *self._ends], self._ends, strict=False):
            ref.write(value[start:end])


class Clock:
    """Makes a table with a row of step scalars for each variable, and a last for the model.

    The rule's `step_scalars` runs once, on vectors, though variables differ in rate and age.
    """

    def __init__(self, optimizer: "Optimizer", plan: "Plan") -> None:
        self._optimizer = optimizer
        self._plan = plan
        self._ledger = optimizer._ledger
        self._is_flag: dict[str, bool] = {}  # The table's columns.

    def tick(self, with_gradient: Sequence[Entry], scalars: Tensors) -> list[Tensor]:
        ledger = self._ledger
        given = np.zeros(len(ledger.by_key), bool)
        given[[entry.row for entry in with_gradient]] = True
        variables = ledger.counters | ledger.progress_variables()
        variables |= {n: v for n, v in ledger.state.items() if n.startswith("rule_")}
        call = Call(
            ("tick", self._plan.key, given.tobytes()),
            lambda refs, inputs: {"table": self._table(refs, inputs, given)},
            variables,
            scalars,
            self._plan.jit(None),
        )
        return ops.unstack(self._optimizer._backend.run(call)["table"])

    def step(self, row: Tensor, dtype: str) -> Step:
        """Read a row of the table, inside a kernel."""
        values = ops.unstack(ops.cast(row, dtype))
        columns = zip(self._is_flag.items(), values, strict=True)
        return Step(**{name: value > 0 if flag else value for (name, flag), value in columns})

    def _gates(self, refs: Refs, inputs: Tensors, given: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Whether an update is due, whether it is applied, and which variables it moves."""
        due = applies = ops.convert_to_tensor(True)
        if steps := self._plan.accumulation_steps:
            calls = refs["accumulated_steps"].read() + 1
            due = applies = calls >= steps
            refs["accumulated_steps"].write(ops.where(due, ops.zeros_like(calls), calls))
            pending = Progress("pending", refs, self._ledger)
            given = given | (pending.read() > 0)
            pending.write(given & ~due)
        if "finite" in inputs:
            applies = due & ops.all(inputs["finite"] > 0)
            skipped = refs["skipped_updates"].read()
            refs["skipped_updates"].write(skipped + ops.cast(due & ~applies, skipped.dtype))
        return due, applies, given & applies

    def _table(self, refs: Refs, inputs: Tensors, given: np.ndarray) -> Tensor:
        ledger, dtype = self._ledger, self._ledger.dtype
        due, applies, moves = self._gates(refs, inputs, ops.convert_to_tensor(given))
        done = refs["iterations"].read()
        if not self._plan.rule_only:
            refs["iterations"].write(done + ops.cast(applies, done.dtype))
        started = Progress("started", refs, ledger)
        first = started.read() == 0
        started.write(~first | moves)

        def with_last(vector: Tensor, last: Tensor) -> Tensor:
            return ops.concatenate([vector, ops.reshape(last, (1,))])

        def constant(values: Sequence[float]) -> Tensor:
            return ops.convert_to_tensor(np.array(values, dtype), dtype)

        settings = [entry.settings for entry in ledger.entries]
        multipliers = constant([s.lr_multiplier for s in settings] + [1])
        own_decays = constant([s.weight_decay or 0 for s in settings] + [0])
        inherits_decay = constant([s.weight_decay is None for s in settings] + [1])
        joined_at = with_last(Progress("joined_at", refs, ledger).read(), ops.zeros_like(done))
        columns = {
            "learning_rate": inputs["learning_rate"] * multipliers,
            "weight_decay": own_decays + inherits_decay * inputs["weight_decay"],
            "count": ops.cast(ops.maximum(done + 1 - joined_at, 1), dtype),
            "first": with_last(first, done == 0),
        }
        state = {name: ref.read() for name, ref in saved_state.within("rule_", refs).items()}
        columns |= {n: x for n, x in inputs.items() if n not in columns and n != "finite"}
        step = Step(**columns, iteration=done + 1, state=state)
        columns |= self._optimizer.step_scalars(step)
        columns |= {"due": due, "applies": applies, "moves": with_last(moves, applies)}
        if period := self._plan.ema_overwrite_frequency:
            columns["ema_overwrites"] = (done + 1) % period == 0
        columns |= {f"old.{name}": value for name, value in state.items() if not len(value.shape)}
        columns = {
            name: value if ops.is_tensor(value) else constant(value)
            for name, value in columns.items()
        }
        self._is_flag = {
            name: keras.backend.standardize_dtype(value.dtype) == "bool"
            for name, value in columns.items()
        }
        shape = (len(settings) + 1,)
        return ops.stack([ops.broadcast_to(ops.cast(v, dtype), shape) for v in columns.values()], 1)
