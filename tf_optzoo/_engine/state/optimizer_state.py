"""All that one optimizer keeps, and the making of its variables."""

import functools
import weakref
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from ..backends.active import Backend
from ..keras_private import KerasOptimizer, counter_of, key_of, list_as_state, model_in
from ..options.hyperparameters import Hyperparameters
from ..options.learning_rate import LearningRate
from ..options.selection import path_of
from ..types import Shape, Shares, Slot, Tensor, Variable, compute_dtype
from . import progress
from .codes import Part
from .held import HeldWeights
from .ledger import Entry, Ledger
from .placement import Newcomer, place
from .report import Tally


class OptimizerState:
    """The owner of an optimizer's variables, its backend and its compiled kernels.

    Attributes:
        own: The variables that a subclass made with Keras' `add_variable`, with their initializers.
        has_kernels: Whether an update has been run or traced.
        is_traced: Whether an update is part of a caller's trace, which nothing here can replace.
        is_in_own_trace: Whether such a trace is the user's own, and not a model's training step.
        traced_by: The models whose training step is such a trace.
        configured: The continuous settings that the run began with.
        reports: Whether an update that is run or traced now adds to the `tally`.
    """

    def __init__(
        self, optimizer: KerasOptimizer, hyperparameters: Hyperparameters, rate: Any
    ) -> None:
        self._optimizer = optimizer
        self.hyperparameters = hyperparameters
        self.rate = LearningRate(optimizer, rate)
        self.backend = Backend()
        self.ledger = Ledger()
        self.counter = self.ledger.counters["iterations"] = counter_of(optimizer)
        self.held = HeldWeights(lambda: int(optimizer.iterations.numpy()))
        self.own: list[tuple[Variable, Any]] = []
        self.has_kernels = False
        self.is_traced = False
        self.is_in_own_trace = False
        self.traced_by: weakref.WeakSet[keras.Model] = weakref.WeakSet()
        self.configured: dict[str, Any] = {}
        self.reports = False
        self.tally: Tally | None = None
        self._bytes_by_replica: list[int] = []

    def key(self, variable: Variable) -> Hashable:
        return key_of(self._optimizer, variable)

    def entry(self, variable: Variable) -> Entry:
        return self.ledger.by_key[self.key(variable)]

    def note_update(self) -> None:
        self.has_kernels = True
        if self.backend.is_tracing():
            self.is_traced, model = True, model_in("train_step")
            if getattr(model, "train_function", None) is None:
                self.is_in_own_trace = True
            else:
                self.traced_by.add(model)

    # Making variables.

    def add_counter(self, name: str) -> None:
        self.ledger.counters[name] = self._add_central(name, (), 0, "int")

    def add_entries(self, newcomers: Sequence[Newcomer]) -> None:
        shares: dict[Newcomer, Shares] = {}
        divided = [new for new in newcomers if new.storage.sharding]
        if divided and (replicas := self.backend.shard_count()) > 1:
            self._bytes_by_replica = self._bytes_by_replica or [0] * replicas
            shares = place(divided, self._bytes_by_replica)
        for new in newcomers:
            self._add_entry(new, shares.get(new, ()))

    def _add_entry(self, new: Newcomer, shares: Shares) -> None:
        ledger, variable, storage = self.ledger, new.variable, new.storage
        shape, dtype = Backend.shape_of(variable), compute_dtype(variable)
        stored = {
            name: self._add_part(new, name, part, shares)
            for name, part in storage.parts(new.slots, shape, dtype).items()
        }
        ledger.by_key[self.key(variable)] = Entry(
            variable,
            row=len(ledger.by_key),
            shape=shape,
            dtype=dtype,
            settings=new.settings,
            declared=dict(new.slots),
            slots=storage.views(new.slots, stored, dtype),
            storage=storage,
            stored=stored,
            shares=shares,
        )
        ledger.dtype = max(ledger.dtype, dtype)

    def _add_part(self, new: Newcomer, name: str, part: Part, shares: Shares) -> Variable:
        backend, weight, slot = self.backend, new.variable, part.slot
        name, shape = f"{path_of(weight)}_{name}".replace("/", "_"), Backend.shape_of(weight)
        own_shape = slot.shape_for(shape)
        if shares := shares or backend.copies_by_hand(part.dtype):
            sharded = backend.sharded(name, own_shape, slot.initial, part.dtype, shares)
            list_as_state(self._optimizer, sharded)
            return sharded
        layout = backend.layout_along(weight, slot.axes_for(shape))
        if new.storage.sharding:
            layout = backend.layout_over_replicas(layout, own_shape)
        with backend.beside(weight):
            return self._add(name, own_shape, slot.initial, part.dtype, layout)

    def add_cohort(self, size: int, names: Sequence[str]) -> None:
        cohorts, starts = self.ledger.progress.cohorts, {"joined_at": int(self.counter.numpy())}
        number = len(cohorts)
        cohorts.append(
            {n: self._add_central(f"{n}_{number}", (size,), starts.get(n, 0), "int") for n in names}
        )

    def add_whole_model_state(self, slots: Mapping[str, Slot]) -> None:
        ledger, rate = self.ledger, self.rate
        ledger.declared = dict(slots)
        for name, slot in slots.items():
            ledger.state[name] = self._add_central(
                name, slot.shape or (), slot.initial, ledger.dtype
            )
        is_ours = rate.variable is not None and not rate.is_users_variable
        if is_ours and rate.variable.dtype < ledger.dtype:
            rate.widen(self._add_central("learning_rate", (), rate.exact(), ledger.dtype))

    def publish_hyperparameters(self) -> None:
        with self.backend.outside_trace():
            make_vector = functools.partial(self._unsaved, "hyperparameters")
            self.hyperparameters.publish(make_vector, self.ledger.dtype)

    def prepare_tally(self) -> None:
        """While `reports` is on, have a tally with a row for each variable."""
        rows = len(self.ledger.by_key)
        if self.reports and rows and (self.tally is None or self.tally.measures.shape[0] != rows):
            with self.backend.outside_trace():
                self.tally = Tally.for_rows(
                    rows, lambda n, shape: self._unsaved(n, np.zeros(shape))
                )

    def _unsaved(self, name: str, values: np.ndarray) -> Variable:
        with self.backend.beside(self.counter), keras.name_scope(self._optimizer.name):
            return keras.Variable(
                values,
                dtype=self.ledger.dtype,
                trainable=False,
                aggregation="only_first_replica",
                name=name,
            )

    def _add_central(self, name: str, shape: Shape, initial: float, dtype: str) -> Variable:
        # One kernel updates all of these, and XLA cannot span devices.
        with self.backend.beside(self.counter):
            return self._add(name, shape, initial, dtype)

    def _add(
        self, name: str, shape: Shape, initial: float, dtype: str, layout: Any = None
    ) -> Variable:
        def filled(shape: Shape, dtype: str) -> Tensor:
            # Keras' `Constant` passes its value through float32.
            return ops.zeros(shape, dtype) + initial

        return keras.optimizers.Optimizer.add_variable(
            self._optimizer, shape, filled if initial else "zeros", dtype, layout=layout, name=name
        )

    # Starting afresh.

    def reset(self) -> None:
        ledger = self.ledger
        for counter in ledger.counters.values():
            counter.assign(0)
        ledger.progress.write(np.zeros((len(ledger.by_key), len(progress.NAMES)), np.int64))
        for slots, declared in [(e.slots, e.declared) for e in ledger.entries]:
            for name, slot in slots.items():
                refill(slot, declared[name])
        for name, variable in ledger.state.items():
            refill(variable, ledger.declared[name])
        for variable, initializer in self.own:
            variable.assign(initializer(variable.shape, dtype=variable.dtype))
        self.held.forget()


def refill(variable: Variable, slot: Slot) -> None:
    variable.assign(np.full(Backend.shape_of(variable), slot.initial, variable.dtype))
