"""All that a training step reads, on its way into a backup and back.

Variables are stored as they are, and matched by position. Keras' own files will not do, because
they leave out seeds and merge LoRA's factors.
"""

import itertools
import random
from collections.abc import Iterator, Sequence
from typing import Any

import keras
import numpy as np

from ...._engine.backends.processes import Processes
from ...._engine.classes.base import Base, inner_optimizers, innermost_last
from ...._engine.classes.configurable import state_of
from ...._engine.evaluation.judge import optimizers_in
from ...._engine.keras_private import default_variables, global_seed
from ...._engine.saving import scalars
from ...._engine.types import Variable, without_loss_scaler
from ...auto.released import ReleasedRecipes
from . import layer_state
from .backup_folder import Backup

Arrays = Iterator[tuple[str, np.ndarray]]
_REMEMBERING = (
    keras.callbacks.EarlyStopping,
    keras.callbacks.ModelCheckpoint,
    keras.callbacks.ReduceLROnPlateau,
)
_MEMORY = ("best", "best_epoch", "cooldown_counter", "stopped_epoch", "wait")


def _name_of(optimizer: keras.Optimizer, as_released: bool = False) -> str:
    inside = ", ".join(_name_of(each, as_released) for each in inner_optimizers(optimizer))
    earlier = getattr(optimizer, "earlier_algorithms", ()) if as_released else ()
    return next(iter(earlier), type(optimizer).__name__) + (f"({inside})" if inside else "")


def _described(variable: Variable) -> str:
    return f"{keras.backend.standardize_dtype(variable.dtype)} of shape {tuple(variable.shape)}"


class RunState:
    """The state of a model, its optimizers, and those of Keras' callbacks that have any."""

    def __init__(
        self, model: keras.Model, callbacks: Sequence[keras.callbacks.Callback], others: Processes
    ) -> None:
        self._model, self._processes = model, others
        self.optimizers = optimizers_in(model)
        self._ours = [each for outer in self.optimizers for each in innermost_last(outer)]
        self._released = ReleasedRecipes([])
        self._callbacks = {
            f"{kind.__name__}.{i}": callback
            for kind in _REMEMBERING
            for i, callback in enumerate(x for x in callbacks if isinstance(x, kind))
        }

    @property
    def has_stopped_early(self) -> bool:
        return any(getattr(callback, "stopped_epoch", 0) for callback in self._callbacks.values())

    def _variables(self) -> dict[str, list[Variable]]:
        lists = {f"optimizer.{i}": own.variables for i, own in enumerate(self.optimizers)}
        return {"model": self._model.variables} | lists

    def _variables_to_fill(self) -> dict[str, list[Variable]]:
        return {name: self._released.as_saved(own) for name, own in self._variables().items()}

    def _trainable(self) -> list[str]:
        return ["trainable" if v.trainable else "frozen" for v in self._model.variables]

    def _trained_by(self, optimizer: keras.Optimizer) -> list[int]:
        """The places among the model's variables of those that it was built for."""
        # A tape hands out TensorFlow's own variables as well as Keras'.
        places = {id(x): i for i, v in enumerate(self._model.variables) for x in (v, v.value)}
        trained = default_variables(without_loss_scaler(optimizer)) if optimizer.built else []
        return [places[id(v)] for v in trained if id(v) in places]

    def random_state(self) -> list[Any]:
        kind, key, *rest = np.random.get_state()
        return [
            random.getstate(),
            [kind, np.array(key).tolist(), *rest],
            self._processes.random_state(),
        ]

    def set_random_state(self, state: Sequence[Any]) -> None:
        (version, words, spare), of_numpy, of_framework = state
        random.setstate((version, tuple(words), spare))
        np.random.set_state(tuple(of_numpy))
        self._processes.set_random_state(of_framework)

    # Saving.

    def header(self) -> dict[str, Any]:
        return {
            "optimizers": list(map(_name_of, self.optimizers)),
            "trained": list(map(self._trained_by, self.optimizers)),
            "variables": {n: list(map(_described, own)) for n, own in self._variables().items()},
            "trainable": self._trainable(),
            "metrics": list(map(_described, self._model.metrics_variables)),
            "numbers": list(map(_numbers_of, self._ours)),
            "callbacks": {name: _memory_of(each) for name, each in self._callbacks.items()},
            "random": self.random_state(),
        }

    def arrays(self) -> Arrays:
        seed = global_seed(create=False)
        lists = {"metric": self._model.metrics_variables, "seed": [] if seed is None else [seed]}
        for name, variables in (self._variables() | lists).items():
            for i, variable in enumerate(variables):
                yield f"{name}.{i}", self._processes.read(variable)
        for i, state in enumerate(map(state_of, self._ours)):
            held = state.held.save(state.ledger.positions())
            yield from ((f"aside.{i}.{key}", array) for key, array in held.items())
        yield from layer_state.arrays(self._model)
        for name, callback in self._callbacks.items():
            for i, weight in enumerate(getattr(callback, "best_weights", None) or ()):
                yield f"{name}.{i}", np.asarray(weight)

    # Restoring.

    def check(self, backup: Backup) -> None:
        """Raise if the backup has other optimizers or variables."""
        header, variables = backup.header, self._model.variables
        names = list(map(_name_of, self.optimizers))
        if header["optimizers"] != names:
            names = [_name_of(each, as_released=True) for each in self.optimizers]
        _check(backup, "optimizer", header["optimizers"], names)
        _check(
            backup, "model variable", header["variables"]["model"], [*map(_described, variables)]
        )
        _check(backup, "model variable", header["trainable"], self._trainable())

    def prepare(self, backup: Backup) -> None:
        """Build the optimizers as they were built then, and raise if their state does not fit."""
        header, variables = backup.header, self._model.variables
        for optimizer, places in zip(self.optimizers, header["trained"], strict=True):
            core = without_loss_scaler(optimizer) if optimizer.built else optimizer
            can_build = isinstance(core, Base) or not core.built
            if places and can_build and places != self._trained_by(optimizer):
                with self._processes.scope():
                    core.build([variables[i] for i in places])
        if header["optimizers"] != list(map(_name_of, self.optimizers)):
            self._released = ReleasedRecipes(self._ours)
        for name, own in self._variables_to_fill().items():
            _check(backup, "optimizer variable", header["variables"][name], [*map(_described, own)])

    def restore(self, backup: Backup) -> None:
        layer_state.restore(self._model, backup)
        lists = self._variables_to_fill()
        if backup.keys("seed."):
            with self._processes.scope():
                lists["seed"] = [global_seed(create=True)]
        for name, variables in lists.items():
            for i, variable in enumerate(variables):
                variable.assign(backup.read(f"{name}.{i}"))
        layer_state.refresh(self._model)
        self._released.hand_over()
        for i, optimizer in enumerate(self._ours):
            state, numbers = state_of(optimizer), backup.header["numbers"][i]
            scalars.assign(optimizer, state, numbers)
            state.ledger.progress.forget_classes()
            if optimizer.built:
                state.publish_hyperparameters()
            held = backup.within(f"aside.{i}.")
            state.held.load(state.ledger.positions(), held | numbers)
        self.set_random_state(backup.header["random"])

    def restore_metrics(self, backup: Backup) -> None:
        """On TensorFlow, the compiled metrics may have no variables yet. The loss comes first."""
        pairs = zip(self._model.metrics_variables, backup.header["metrics"], strict=False)
        for i, (variable, saved) in enumerate(pairs):
            if _described(variable) == saved:
                variable.assign(backup.read(f"metric.{i}"))

    def restore_callbacks(self, backup: Backup) -> None:
        for name, callback in self._callbacks.items():
            vars(callback).update(backup.header["callbacks"].get(name, {}))
            if keys := backup.keys(f"{name}."):
                callback.best_weights = list(map(backup.read, keys))


def _numbers_of(optimizer: Base) -> scalars.Numbers:
    """The counters, the learning rate, and each hyperparameter that was assigned in the run."""
    state = state_of(optimizer)
    unassigned = set(state.hyperparameters.numbers) - state.hyperparameters.assigned
    left_out = {f"hyperparameter.{name}" for name in unassigned}
    return {key: value for key, value in scalars.current(state).items() if key not in left_out}


def _memory_of(callback: keras.callbacks.Callback) -> dict[str, Any]:
    return {n: np.asarray(vars(callback)[n]).item() for n in _MEMORY if n in vars(callback)}


def _check(backup: Backup, kind: str, saved: Sequence[Any], own: Sequence[Any]) -> None:
    for i, (then, now) in enumerate(itertools.zip_longest(saved, own, fillvalue="absent")):
        if then != now:
            raise another_run(backup, f"{kind} {i} was {then}, and is now {now}.")


def another_run(backup: Backup, difference: str) -> ValueError:
    return ValueError(
        f"The backup {backup.path} is of another run: {difference} Give each run its own folder, "
        "or delete this one to start afresh."
    )


def is_finite(key: str, array: np.ndarray) -> bool:
    """A metric may be NaN after a step that was skipped, which does the run no harm."""
    return (
        key.startswith("metric.") or array.dtype.kind in "biuSU" or bool(np.isfinite(array).all())
    )
