"""Going on from one of Keras' own optimizers, in the middle of a run."""

from typing import Any

import keras
import numpy as np

from .. import optimizers
from .._engine.backends.active import Backend
from .._engine.classes.base import Base
from .._engine.keras_private import decay_exclusions, default_variables, key_of, stored_rate
from .._engine.options.checks import shown
from .._engine.saving.saver import saver_of
from .._engine.saving.sources import KerasList
from ..schedules import ByCalls
from ..wrappers import LossScaleOptimizer

__all__ = ["from_keras"]

_SAME_NAME = "Adadelta Adafactor Adagrad Adam Adamax AdamW Ftrl Lion Nadam RMSprop SGD".split()  # noqa: SIM905


def from_keras(optimizer: keras.optimizers.Optimizer) -> keras.optimizers.Optimizer:
    """Convert a Keras optimizer to this package's, with its settings and a copy of its state.

    Use it to switch in the middle of a run. Compile the model with the result, and training goes on
    with the results that Keras would have given. The original stays as it is. Under a strategy,
    call this inside its scope.

    Args:
        optimizer: Keras' `SGD`, `Adagrad`, `Adadelta`, `Adafactor`, `RMSprop`, `Adam`, `AdamW`,
            `Adamax`, `Nadam`, `Lion` or `Ftrl`; `Lamb` without weight decay; or a
            `LossScaleOptimizer` around one. An optimizer of this package is returned as it is.

    Example:
        >>> model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
        >>> model.compile(keras.optimizers.Adam(), "mse")
        >>> _ = model.fit(np.eye(2), np.ones(2), epochs=3, verbose=0)
        >>> model.compile(tf_optzoo.from_keras(model.optimizer), "mse")
        >>> int(model.optimizer.iterations.numpy())
        3
    """
    if isinstance(optimizer, Base):
        return optimizer
    if isinstance(optimizer, keras.optimizers.LossScaleOptimizer):
        return _scaler(optimizer)
    kind, rate = _equal_of(optimizer), stored_rate(optimizer)
    config = optimizer.get_config()
    if callable(rate):
        steps = optimizer.gradient_accumulation_steps
        counts_calls = steps and isinstance(rate, keras.optimizers.schedules.LearningRateSchedule)
        config["learning_rate"] = ByCalls(rate, steps) if counts_calls else rate
    ours, variables = kind(**config), default_variables(optimizer)
    keys, patterns = decay_exclusions(optimizer)
    if keys and not optimizer.built:
        raise ValueError(
            "The optimizer excludes variables from weight decay, and they cannot be found before "
            "it is built. Call `optimizer.build(model.trainable_variables)` first."
        )
    ours.exclude_from_weight_decay([v for v in variables if key_of(optimizer, v) in keys], patterns)
    if optimizer.built:
        ours.build(variables)
        arrays = {str(i): np.array(v.numpy()) for i, v in enumerate(optimizer.variables)}
        saver_of(ours).load(KerasList(arrays, writer=ours.algorithm, must_fit=True))
    return ours


def _equal_of(optimizer: Any) -> Any:
    if not isinstance(optimizer, keras.optimizers.Optimizer):
        raise TypeError(f"`optimizer` must be a Keras 3 optimizer. Received: {shown(optimizer)}")
    for name in _SAME_NAME:
        # On PyTorch, Keras' constructors return a class of the backend's.
        if type(optimizer).__name__ == name and _is_built_in(optimizer, name):
            return getattr(optimizers, name)
    if type(optimizer) is keras.optimizers.Lamb and not optimizer.weight_decay:
        return optimizers.LAMB
    raise ValueError(
        f"No optimizer here gives the numbers of this {type(optimizer).__name__}. Those of Keras' "
        f"own {', '.join(_SAME_NAME)}, and of `Lamb` without weight decay, can be taken over."
    )


def _is_built_in(optimizer: Any, name: str) -> bool:
    built_in = getattr(keras.optimizers, name)
    return type(optimizer) is type(built_in.__new__(built_in))


def _scaler(scaler: Any) -> LossScaleOptimizer:
    ours = LossScaleOptimizer(
        from_keras(scaler.inner_optimizer), scaler.initial_scale, scaler.dynamic_growth_steps
    )
    if scaler.built:
        with Backend().outside_trace():
            ours.build(default_variables(scaler))
        ours.dynamic_scale.assign(scaler.dynamic_scale.numpy())
        ours.step_counter.assign(scaler.step_counter.numpy())
    return ours
