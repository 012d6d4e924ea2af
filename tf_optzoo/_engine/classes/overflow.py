"""What any loss scaler needs: to see an overflow on all replicas, and to pass settings on."""

import functools
from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from ..backends.active import Backend
from ..keras_private import scaler_being_made
from ..types import Tensor
from .base import innermost_last

_KERAS_CHECK = keras.optimizers.LossScaleOptimizer.check_finite


@Backend.untransformed
def finite_everywhere(scaler: keras.Optimizer, backend: Backend, grads: Sequence[Tensor]) -> Tensor:
    for name in ("dynamic_scale", "step_counter") if scaler.built else ():
        backend.let_one_replica_write(getattr(scaler, name))
    values = [g.values if Backend.is_sparse(g) else g for g in grads if g is not None]
    overflows = ops.cast(ops.logical_not(_KERAS_CHECK(scaler, values)), "float32")
    return backend.sum_over_replicas([overflows], [False])[0] == 0


@functools.cache
def _pass_settings_on() -> None:
    """Keras' scaler keeps what is assigned to it, where the optimizer inside would never see it."""
    kind = keras.optimizers.LossScaleOptimizer
    keep = kind.__setattr__

    def pass_on(scaler: keras.Optimizer, name: str, value: Any) -> None:
        inner = vars(scaler).get("inner_optimizer") if type(scaler) is kind else None
        is_setting = any(name in each.declaration.fields for each in innermost_last(inner))
        if is_setting and name not in ("name", "learning_rate"):
            setattr(inner, name, value)
        keep(scaler, name, value)

    kind.__setattr__ = pass_on


def mend_keras_scaler(backend: Backend) -> None:
    """Give that check to a scaler of Keras' class that is now wrapping an optimizer of ours.

    `compile` makes one by itself. With Keras' check, replicas disagree on whether to update, so the
    scale stays too high, or some wait for the others forever.
    """
    scaler = scaler_being_made()
    if scaler is not None and type(scaler).check_finite is _KERAS_CHECK:
        check = functools.partial(finite_everywhere, scaler, backend)
        object.__setattr__(scaler, "check_finite", check)
        _pass_settings_on()
