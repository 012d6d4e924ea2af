"""Addons' wrappers. Their averages reach the model only when asked for."""

import numbers
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any, Unpack

import keras
from keras import ops

from .. import wrappers
from .._engine.backends.active import is_variable
from .._engine.classes.wrapper import Averaging, InnerOptimizer
from .._engine.options.checks import Count, Period, ScheduledUnitInterval, count, shown
from .._engine.options.groups import Settings
from .._engine.state import held
from .._engine.state.ledger import Entry
from .._engine.state.storage import Storage
from .._engine.types import Step, Tensors, Variable
from ..hyperparameters import Scheduled, SharedArguments
from ._keras2 import Keras2Methods


class _Keras2Wrapper(Keras2Methods):
    @property
    def _optimizer(self: Any) -> keras.optimizers.Optimizer:
        """Private in Addons, but the only way there to reach the inner optimizer."""
        return self.optimizer


class Lookahead(_Keras2Wrapper, wrappers.Lookahead):
    """Replaces `tfa.optimizers.Lookahead`, with Addons' arguments and defaults.

    It has the update formula of `tf_optzoo.Lookahead`.

    Args:
        optimizer: The optimizer to wrap, or the name of one of Keras' optimizers.
        sync_period: The number of updates between pulls. Defaults to 6.
        slow_step_size: The share of the way to `w` that the slow weights move. Defaults to 0.5.
        name: The optimizer's name. Defaults to `"Lookahead"`.

    Example:
        >>> import tf_optzoo.addons as tfa
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tfa.optimizers.Lookahead(tfa.optimizers.RectifiedAdam()), loss="mse")

    References:
        - [The implementation in TensorFlow Addons](https://github.com/tensorflow/addons/blob/master/tensorflow_addons/optimizers/lookahead.py)
    """

    optimizer: InnerOptimizer
    sync_period: Period = 6
    slow_step_size: ScheduledUnitInterval = 0.5
    name: str = "Lookahead"

    if TYPE_CHECKING:  # A dataclass would have another order.

        def __init__(
            self,
            optimizer: InnerOptimizer,
            sync_period: Period = 6,
            slow_step_size: Scheduled = 0.5,
            name: str = "Lookahead",
            **shared: Unpack[SharedArguments],
        ) -> None: ...


class AveragedOptimizerWrapper(_Keras2Wrapper, Averaging, abstract=True):
    """The base of Addons' `MovingAverage` and `SWA`, for averaging weights in your own way.

    A subclass defines `average_op`, which assigns the new average of one variable.

    Args:
        optimizer: The optimizer to wrap, or the name of one of Keras' optimizers.
        name: The wrapper's name. Defaults to `"AverageOptimizer"`.

    Example:
        >>> import tf_optzoo.addons as tfa
        >>> class Halfway(tfa.optimizers.AveragedOptimizerWrapper):
        ...     def average_op(self, var, average_var, local_apply_state):
        ...         return average_var.assign((average_var + var) / 2)
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(Halfway("sgd"), loss="mse")

    References:
        - [The implementation in TensorFlow Addons](https://github.com/tensorflow/addons/blob/master/tensorflow_addons/optimizers/average_wrapper.py)
    """

    optimizer: InnerOptimizer
    name: str = "AverageOptimizer"

    def average_op(self, var: Variable, average_var: Variable, local_apply_state: Any) -> Any:
        """Assign the new average, after each call of the inner optimizer. It is not compiled."""
        raise NotImplementedError(f"{type(self).__name__} must define `average_op`.")

    def _shows_averages(self) -> bool:
        return False

    def _calls_average_op(self) -> bool:
        own_op = type(self).average_op is not AveragedOptimizerWrapper.average_op
        return own_op or type(self).step_scalars is Averaging.step_scalars

    def _storage_for(self, variable: Variable, settings: Settings) -> Storage:
        # `average_op` takes a whole variable.
        return Storage() if self._calls_average_op() else super()._storage_for(variable, settings)

    def _finish(self, entries: tuple[Entry, ...]) -> None:
        if not self._calls_average_op():
            super()._finish(entries)
            return
        for entry in entries:
            self.average_op(entry.variable, entry.slots["average"], {})
        self._state.counter.assign(self.optimizer.iterations)

    def assign_average_vars(self, var_list: Iterable[Variable]) -> None:
        """Replace variables by their averages. Batch-norm statistics have none, and stay."""
        chosen = {self._state.key(variable) for variable in var_list}
        for entry in self._state.ledger.started_entries():
            if self._state.key(entry.variable) in chosen:
                held.assign(entry.variable, held.read(entry.slots["average"], entry.dtype))


def _update_count(name: str, value: Any) -> Any:
    """Addons reads a variable once, at construction."""
    number = value.numpy() if is_variable(value) else value
    if not isinstance(number, numbers.Integral):
        raise TypeError(f"`{name}` must be an integer. Received: {name}={shown(value)}")
    return count(name, number)


class MovingAverage(wrappers.MovingAverage, AveragedOptimizerWrapper):
    """Replaces `tfa.optimizers.MovingAverage`, with Addons' arguments and defaults.

    It keeps the average of `tf_optzoo.MovingAverage`. Put that in the model with
    `assign_average_vars` or `swap_weights`, or save it with `AverageModelCheckpoint`.

    Args:
        optimizer: The optimizer to wrap, or the name of one of Keras' optimizers.
        average_decay: The decay of the average. Defaults to 0.99.
        num_updates: A number `n` that limits the decay to `(1 + n)/(10 + n)`. Defaults to `None`.
        start_step: The number of updates before averaging starts. Until then, the average equals
            the weights. Defaults to 0.
        dynamic_decay: Whether to limit the decay to `(1 + k)/(10 + k)`, `k` updates after the
            start, so that early weights fade quickly. Defaults to `False`.
        name: The optimizer's name. Defaults to `"MovingAverage"`.

    Example:
        >>> import tf_optzoo.addons as tfa
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tfa.optimizers.MovingAverage("adam", average_decay=0.999), loss="mse")

    References:
        - [The implementation in TensorFlow Addons](https://github.com/tensorflow/addons/blob/master/tensorflow_addons/optimizers/moving_average.py)
    """

    optimizer: InnerOptimizer
    average_decay: ScheduledUnitInterval = 0.99
    num_updates: Annotated[int, _update_count] | None = None
    start_step: Count = 0
    dynamic_decay: bool = False
    name: str = "MovingAverage"

    if TYPE_CHECKING:  # A dataclass would have another order.

        def __init__(
            self,
            optimizer: InnerOptimizer,
            average_decay: Scheduled = 0.99,
            num_updates: int | None = None,
            start_step: Count = 0,
            dynamic_decay: bool = False,
            name: str = "MovingAverage",
            **shared: Unpack[SharedArguments],
        ) -> None: ...

    def step_scalars(self, step: Step) -> Tensors:
        least = 0.0 if self.num_updates is None else 9 / (10 + self.num_updates)
        return {"share": ops.maximum(super().step_scalars(step)["share"], least)}

    def shadow_copy(self, model_weights: Iterable[Variable]) -> None:
        """Make the averages now, and not at the first update."""
        self.build([variable for variable in model_weights if variable.trainable])

    @property
    def has_shadow_copy(self) -> bool:
        return self.built

    def swap_weights(self) -> None:
        """Exchange the weights and their averages. A second call undoes it."""
        for entry in self._state.ledger.started_entries():
            average = entry.slots["average"]
            weight = ops.copy(held.read(entry.variable, entry.dtype))
            held.assign(entry.variable, held.read(average, entry.dtype))
            average.assign(weight)


class SWA(wrappers.SWA, AveragedOptimizerWrapper):
    """Replaces `tfa.optimizers.SWA`, with Addons' arguments and defaults.

    It keeps the average of `tf_optzoo.SWA`. Put that in the model with `assign_average_vars`, or
    save it with `AverageModelCheckpoint`.

    Args:
        optimizer: The optimizer to wrap, or the name of one of Keras' optimizers.
        start_averaging: The number of updates before the one that gives the first snapshot. Until
            then, the mean is the weights themselves. Defaults to 0.
        average_period: The number of updates between snapshots. Defaults to 10.
        name: The optimizer's name. Defaults to `"SWA"`.

    Example:
        >>> import tf_optzoo.addons as tfa
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tfa.optimizers.SWA("sgd", start_averaging=5000), loss="mse")

    References:
        - [The implementation in TensorFlow Addons](https://github.com/tensorflow/addons/blob/master/tensorflow_addons/optimizers/stochastic_weight_averaging.py)
    """

    optimizer: InnerOptimizer
    start_averaging: Count = 0
    average_period: Period = 10
    name: str = "SWA"

    if TYPE_CHECKING:  # A dataclass would have another order.

        def __init__(
            self,
            optimizer: InnerOptimizer,
            start_averaging: Count = 0,
            average_period: Period = 10,
            name: str = "SWA",
            **shared: Unpack[SharedArguments],
        ) -> None: ...
