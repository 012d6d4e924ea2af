"""Which optimizer a tool works with: the one that it was given, or the model's."""

from collections.abc import Iterator
from typing import Any

import keras

from ..._engine.classes.base import inner_optimizers
from ..._engine.keras_private import stored_rate
from ..._engine.options.checks import invalid
from ..._engine.types import Variable, without_loss_scaler


def checked_optimizer(optimizer: Any) -> keras.optimizers.Optimizer | None:
    if optimizer is not None and not isinstance(optimizer, keras.optimizers.Optimizer):
        raise invalid("optimizer", "a Keras 3 optimizer, or `None` for the model's", optimizer)
    return optimizer


def optimizer_for(callback: Any, model: keras.Model | None = None) -> Any:
    """The callback's `optimizer`, or else its model's.

    On JAX this brings the training state up to date, and so waits, unless it is given the `model`.
    """
    compiled: Any = getattr(callback.model if model is None else model, "optimizer", None)
    chosen = checked_optimizer(callback.optimizer)
    # Under `mixed_float16`, `compile` puts a loss scaler around the one that it is given.
    return compiled if chosen is None or without_loss_scaler(compiled) is chosen else chosen


def rates_of(optimizer: keras.optimizers.Optimizer) -> Iterator[tuple[Any, Variable]]:
    """The learning rate of each innermost optimizer, as it was given, with its count of updates."""
    if not inner_optimizers(optimizer):
        yield stored_rate(optimizer), optimizer.iterations
    for inner in inner_optimizers(optimizer):
        yield from rates_of(inner)
