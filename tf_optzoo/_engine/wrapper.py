"""Rules that follow another optimizer's update, with a second set of weights."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY
from typing import Annotated, Any, ClassVar

import keras
import numpy as np
from keras import ops

from . import evaluation
from .backend import Backend
from .base import Base
from .clock import Progress
from .composite import Composite, as_optimizer, build_inner
from .groups import Settings
from .ledger import Entry
from .plain_backend import Call
from .types import Refs, Slot, Step, Tensor, Tensors, Variable
from .variable_update import compiles


class Wrapper(Composite):
    """Keeps one slot a variable, which starts as a copy of the weight.

    The inner optimizer does the all-reduce, so every replica follows with the same numbers. The
    rule runs only when the inner optimizer has made an update, not on an accumulated or skipped
    call.
    """

    optimizer: Annotated[keras.optimizers.Optimizer, as_optimizer]
    _: KW_ONLY
    name: str | None = None

    _slot_name: ClassVar[str]

    def _step_scalars(self, done: Tensor, dtype: str) -> Tensors:
        """Return the scalars of the update that follows `done` earlier ones."""
        raise NotImplementedError

    def _follow(self, weight: Tensor, slot: Tensor, step: Step) -> tuple[Tensor, Tensor]:
        """Return the new weight, or `None` to leave it, and the new slot."""
        raise NotImplementedError

    @property
    def inner_optimizer(self) -> keras.optimizers.Optimizer:
        return self.optimizer

    def _inner_optimizers(self) -> Sequence[keras.optimizers.Optimizer]:
        return (self.optimizer,)

    def _set_up(self) -> None:
        super()._set_up()
        with self._backend.outside_trace():
            evaluation.assign(self._counter, self.optimizer.iterations)

    def _settle(self, variables: Sequence[Variable]) -> list[Settings]:
        inner = self.optimizer
        build_inner(inner, variables)
        if not isinstance(inner, Base):
            return super()._settle(variables)
        return [inner._ledger.by_key[self._key(variable)].settings for variable in variables]

    def _slots_for(self, entry: Entry) -> dict[str, Slot]:
        return {} if entry.overwritten else {self._slot_name: Slot()}

    @Backend.untransformed
    def apply(
        self, grads: Iterable[Tensor], trainable_variables: Iterable[Variable] | None = None
    ) -> None:
        grads = list(grads)
        entries = self._entries_for(grads, trainable_variables)
        followed = tuple(e for e in entries if e.slots)
        key = (followed, len(self._ledger.cohorts))
        self._backend.run_update(("start", key), lambda _: self._start(followed), [])
        self.optimizer.apply(grads, [entry.variable for entry in entries])
        count = ops.convert_to_tensor(self.optimizer.iterations)
        self._backend.run_update(("finish", key), functools.partial(self._finish, followed), count)

    def _call(self, key: Any, body: Any, entry: Entry, inputs: Tensors) -> Call:
        variables = {"weight": entry.variable, "slot": entry.slots[self._slot_name]}
        return Call(key, body, variables, inputs, compiles(self._jit_compile, entry))

    @property
    def _jit_compile(self) -> bool | str:
        inner = self.optimizer
        return getattr(inner, "_jit_compile", getattr(inner, "jit_compile", "auto"))

    def _start(self, entries: Sequence[Entry]) -> None:
        """Copy weights that train for the first time. At build, they may still be changed."""
        given = np.zeros(len(self._ledger.by_key), bool)
        given[[entry.row for entry in entries]] = True

        def mark(refs: Refs, inputs: Tensors) -> Tensors:
            started = Progress("started", refs, self._ledger)
            before = started.read() > 0
            started.write(before | ops.convert_to_tensor(given))
            return {"started": before}

        def copy(refs: Refs, inputs: Tensors) -> Tensors:
            slot = refs["slot"].read()
            weight = ops.cast(refs["weight"].read(), slot.dtype)
            refs["slot"].write(ops.where(inputs["started"], slot, weight))
            return {}

        if entries:
            variables, jit = self._ledger.progress_variables(), bool(self._jit_compile)
            marks = self._backend.run(Call(("mark", given.tobytes()), mark, variables, {}, jit))
            started = ops.unstack(marks["started"])
            self._backend.run_all(
                [self._call("copy", copy, e, {"started": started[e.row]}) for e in entries]
            )

    def _finish(self, entries: Sequence[Entry], inner_count: Tensor) -> None:
        def tick(refs: Refs, inputs: Tensors) -> Tensors:
            done = refs["iterations"].read()
            refs["iterations"].write(inputs["count"])
            return self._step_scalars(done, self._ledger.dtype) | {
                "applies": inputs["count"] != done
            }

        def follow(constraint: Any, refs: Refs, inputs: Tensors) -> Tensors:
            slot = refs["slot"].read()
            weight = ops.cast(refs["weight"].read(), slot.dtype)
            new_weight, new_slot = self._follow(weight, slot, Step(**inputs))
            refs["slot"].write(ops.where(inputs["applies"], new_slot, slot))
            if new_weight is not None:
                moves = inputs["applies"]
                if constraint is not None:  # The inner optimizer has constrained the rest.
                    moves = moves & ops.any(new_weight != weight)
                    new_weight = constraint(new_weight)
                refs["weight"].write(ops.where(moves, new_weight, weight))
            return {}

        variables, jit = self._ledger.counters, bool(self._jit_compile)
        scalars = self._backend.run(
            Call(("tick", self._ledger.dtype), tick, variables, {"count": inner_count}, jit)
        )
        calls = []
        for entry in entries:
            constraint = entry.variable.constraint
            body = functools.partial(follow, constraint)
            calls.append(self._call(("follow", id(constraint)), body, entry, scalars))
        self._backend.run_all(calls)

    def finalize_variable_values(self, var_list: Sequence[Variable]) -> None:
        self.optimizer.finalize_variable_values(var_list)


class Averaging(Wrapper):
    """A wrapper whose slot is a running mean of the weights, to evaluate at."""

    _slot_name = "average"

    def _share(self, done: Tensor, dtype: str) -> Tensor:
        """The weight of the new iterate in the average."""
        raise NotImplementedError

    def _step_scalars(self, done: Tensor, dtype: str) -> Tensors:
        return {"share": self._share(done, dtype)}

    def _follow(self, weight: Tensor, slot: Tensor, step: Step) -> tuple[Tensor, Tensor]:
        return None, slot + ops.cast(step.share, slot.dtype) * (weight - slot)

    def _evaluation_weights(self) -> Iterator[tuple[Variable, Tensor]]:
        for entry in self._started_entries():
            yield entry.variable, evaluation.read(entry.slots["average"], entry.dtype)
