"""Saving and loading one optimizer, before or after it is built."""

import math
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from keras import ops

from . import state
from .backend import is_variable
from .keras_private import across_loss_scaler, stored_rate
from .state import Arrays
from .types import Tensor, Variable

if TYPE_CHECKING:
    from .base import Base

_STILL_WAITING = (
    "The optimizer's loaded state still waits for its variables, and would be lost. "
    "Call `optimizer.build(model.trainable_variables)` before you save."
)


class Saver:
    def __init__(self, optimizer: "Base") -> None:
        self._optimizer = optimizer
        self._ledger = optimizer._ledger
        self._waiting: Arrays | None = None  # Loaded before the build.
        self._from_checkpoint = False
        self.same_model = False

    def _rate(self) -> Variable:
        rate = stored_rate(self._optimizer)
        return rate if is_variable(rate) else None

    def _counters(self) -> dict[str, Variable]:
        return {f"counter.{name}": v for name, v in self._ledger.counters.items()}

    def save(self, store: Any) -> None:
        if self.is_waiting and self._from_checkpoint:
            raise ValueError(_STILL_WAITING)
        arrays = dict(self._waiting or {})
        if not arrays:
            arrays = self.fixed_header() | {"progress": state.read_progress(self._ledger)}
            for key, variable in self.checkpoint_variables().items():
                store[key] = variable.numpy()
        if self._rate() is not None:
            arrays["learning_rate"] = np.array(self._optimizer._exact_rate())
        for i, inner in enumerate(self._optimizer._inner_optimizers()):
            if not state.within(f"inner.{i}.", arrays):
                saved: Arrays = {}
                inner.save_own_variables(saved)
                arrays |= {f"inner.{i}.{key}": value for key, value in saved.items()}
        for key, value in arrays.items():
            store[key] = value

    def load(self, store: Any) -> None:
        keys = list(store.keys())
        if "layout" not in keys:
            store = across_loss_scaler(store)
        if "layout" in store.keys():  # noqa: SIM118
            self._accept({key: np.array(store[key]) for key in store.keys()}, False)  # noqa: SIM118
        elif keys:
            raise state.misfit("it was not written by a tf_optzoo optimizer")
        elif self._optimizer.built:
            warnings.warn(
                f"The file holds no optimizer state, so {self._optimizer.name!r} keeps its own.",
                stacklevel=2,
            )

    def _accept(self, arrays: Arrays, from_checkpoint: bool) -> None:
        layout = state.decode(arrays)
        if self._optimizer.built:
            self._restore(arrays, from_checkpoint)
        elif layout["built"]:
            self._waiting, self._from_checkpoint = arrays, from_checkpoint
        for key, counter in self._counters().items():
            if key in arrays:
                counter.assign(arrays[key])
        if "learning_rate" in arrays and self._rate() is not None:
            self._optimizer._assign_rate(float(arrays["learning_rate"]))
        if not from_checkpoint and not self._optimizer.built:
            self._load_inner(arrays)

    def finish(self) -> None:
        """Once the optimizer is built, take up the state that was waiting for it."""
        if self._waiting is not None:
            self._restore(self._waiting, self._from_checkpoint)
            if self._from_checkpoint:
                self._optimizer._finish_checkpoint_restore()
            self._waiting = None

    @property
    def is_waiting(self) -> bool:
        return self._waiting is not None

    def _restore(self, arrays: Arrays, from_checkpoint: bool) -> None:
        layout = state.decode(arrays)
        positions = state.align(layout, self._ledger, self.same_model)
        if from_checkpoint:
            own = state.own_positions(self._ledger)
            if any(own[entry] != position for entry, position in positions.items()):
                raise state.misfit("other layers were trainable when it was saved")
            if not layout["built"]:
                state.write_bulk(self._ledger, {}, arrays, built=False)
        else:
            self._load_inner(arrays)
            state.write_bulk(self._ledger, positions, arrays, layout["built"])
            self._ledger.counters["iterations"].assign(arrays["counter.iterations"])
        state.write_progress(self._ledger, positions, arrays["progress"])
        self._optimizer._held.load(positions, arrays)

    def _load_inner(self, arrays: Mapping[str, np.ndarray]) -> None:
        for i, inner in enumerate(self._optimizer._inner_optimizers()):
            saved = state.within(f"inner.{i}.", arrays)
            if hasattr(inner, "_saver"):
                if not (self.is_waiting and self._optimizer.built):  # Else it waited by itself.
                    inner.load_own_variables(saved)
            elif len(saved) == len(inner.variables):
                inner.load_own_variables(saved)
            elif inner.built and state.decode(dict(arrays))["built"]:
                raise state.misfit(
                    f"it holds {len(saved)} arrays for {inner.name!r}, which has "
                    f"{len(inner.variables)}"
                )

    def checkpoint_variables(self) -> dict[str, Variable]:
        positions = state.own_positions(self._ledger)
        return self._counters() | state.bulk_variables(self._ledger, positions)

    def fixed_header(self) -> Arrays:
        """What a checkpoint holds beside its variables, and no update changes."""
        if self.is_waiting:
            warnings.warn(_STILL_WAITING, stacklevel=2)
        layout = state.describe(self._ledger, self._optimizer.built)
        held = self._optimizer._held.save(state.own_positions(self._ledger))
        return {"layout": state.encode(layout)} | held

    def live_header(self) -> tuple[Tensor, Tensor]:
        """Progress, and the rate or NaN, as tensors."""
        rows = [entry.row for entry in self._ledger.by_position()]
        cohorts = self._ledger.cohorts
        columns = [
            ops.take(ops.concatenate([c[name].value for c in cohorts]), rows)
            if cohorts and name in cohorts[0]
            else ops.zeros((len(rows),), "int64")
            for name in state.PROGRESS
        ]
        return ops.stack(columns, axis=1), math.nan if self._rate() is None else self._rate()

    def load_header(self, arrays: Arrays) -> None:
        self._accept(arrays, from_checkpoint=True)
