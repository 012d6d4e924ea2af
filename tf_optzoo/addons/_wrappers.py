"""Addons' wrappers. Their averages reach the model only when asked for."""

import numbers
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import keras
from keras import ops

from .. import wrappers
from .._engine import evaluation
from .._engine.backend import is_variable
from .._engine.composite import as_optimizer
from .._engine.hyperparameters import Count, Period, UnitInterval, count
from .._engine.ledger import Entry
from .._engine.types import Tensor, Variable
from .._engine.wrapper import Averaging
from ._keras2 import Keras2Methods

_Inner = Annotated[keras.optimizers.Optimizer, as_optimizer]


class _Keras2Wrapper(Keras2Methods):
    @property
    def _optimizer(self: Any) -> keras.optimizers.Optimizer:
        """Private in Addons, but the only way there to reach the inner optimizer."""
        return self.optimizer


class Lookahead(_Keras2Wrapper, wrappers.Lookahead):
    """`tf_optzoo.Lookahead`."""

    optimizer: _Inner
    sync_period: Period = 6
    slow_step_size: UnitInterval = 0.5
    name: str = "Lookahead"


class AveragedOptimizerWrapper(_Keras2Wrapper, Averaging):
    """The base of `MovingAverage` and `SWA`. A subclass of your own defines `average_op`."""

    optimizer: _Inner
    name: str = "AverageOptimizer"

    def average_op(self, var: Variable, average_var: Variable, local_apply_state: Any) -> Any:
        """Assign the new average, after each call of the inner optimizer. It is not compiled."""
        raise NotImplementedError(f"{type(self).__name__} must define `average_op`.")

    def _finish(self, entries: Sequence[Entry], inner_count: Tensor) -> None:
        own_op = type(self).average_op is not AveragedOptimizerWrapper.average_op
        if not own_op and type(self)._share is not Averaging._share:
            super()._finish(entries, inner_count)
            return
        for entry in entries:
            self.average_op(entry.variable, entry.slots["average"], {})
        self._counter.assign(inner_count)

    def assign_average_vars(self, var_list: Iterable[Variable]) -> None:
        """Replace variables by their averages. Batch-norm statistics have none, and stay."""
        chosen = {self._key(variable) for variable in var_list}
        for entry in self._started_entries():
            if self._key(entry.variable) in chosen:
                evaluation.assign(
                    entry.variable, evaluation.read(entry.slots["average"], entry.dtype)
                )


def _update_count(name: str, value: Any) -> Any:
    """Addons reads a variable once, at construction."""
    number = value.numpy() if is_variable(value) else value
    if not isinstance(number, numbers.Integral):
        raise TypeError(f"`{name}` must be an integer. Received: {name}={value!r}")
    return count(name, number)


class MovingAverage(wrappers.MovingAverage, AveragedOptimizerWrapper):
    """`tf_optzoo.MovingAverage`. `num_updates=n` limits the decay to `(1 + n)/(10 + n)`."""

    optimizer: _Inner
    average_decay: UnitInterval = 0.99
    num_updates: Annotated[int, _update_count] | None = None
    start_step: Count = 0
    dynamic_decay: bool = False
    name: str = "MovingAverage"

    def _least_share(self) -> float:
        limit = 0.0 if self.num_updates is None else 9 / (10 + self.num_updates)
        return max(super()._least_share(), limit)

    def shadow_copy(self, model_weights: Iterable[Variable]) -> None:
        """Make the averages now, and not at the first update."""
        self.build([variable for variable in model_weights if variable.trainable])

    @property
    def has_shadow_copy(self) -> bool:
        return self.built

    def swap_weights(self) -> None:
        """Exchange the weights and their averages. A second call undoes it."""
        for entry in self._started_entries():
            average = entry.slots["average"]
            weight = ops.copy(evaluation.read(entry.variable, entry.dtype))
            evaluation.assign(entry.variable, evaluation.read(average, entry.dtype))
            average.assign(weight)


class SWA(wrappers.SWA, AveragedOptimizerWrapper):
    """`tf_optzoo.SWA`."""

    optimizer: _Inner
    start_averaging: Count = 0
    average_period: Period = 10
    name: str = "SWA"
