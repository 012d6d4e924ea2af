"""Looking for an overflow on all replicas, for any loss scaler."""

import functools
from collections.abc import Sequence

import keras
from keras import ops

from ..backends.active import Backend
from ..keras_private import scaler_being_made
from ..types import Tensor

_KERAS_CHECK = keras.optimizers.LossScaleOptimizer.check_finite


@Backend.untransformed
def finite_everywhere(scaler: keras.Optimizer, backend: Backend, grads: Sequence[Tensor]) -> Tensor:
    values = [g.values if Backend.is_sparse(g) else g for g in grads if g is not None]
    overflows = ops.cast(ops.logical_not(_KERAS_CHECK(scaler, values)), "float32")
    return backend.sum_over_replicas([overflows], [False])[0] == 0


def mend_keras_scaler(backend: Backend) -> None:
    """Give that check to a scaler of Keras' class that is now wrapping an optimizer of ours.

    `compile` makes one by itself. With Keras' check, replicas disagree on whether to update, so the
    scale stays too high, or some wait for the others forever.
    """
    scaler = scaler_being_made()
    if scaler is not None and type(scaler).check_finite is _KERAS_CHECK:
        check = functools.partial(finite_everywhere, scaler, backend)
        object.__setattr__(scaler, "check_finite", check)
