"""`tf.train.Checkpoint`: slots are variables under their saved keys, and a header has the rest."""

import functools
import io
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import keras
import numpy as np
import tensorflow as tf

from ...keras_private import KerasOptimizer
from ...types import RestoreDeferred, Tensor, Tensors, Variable
from .distribute import unwrap

_VALUE_KEY = "VARIABLE_VALUE"


class _Saver(Protocol):
    def checkpoint_variables(self) -> dict[str, Variable]: ...

    def fixed_header(self) -> Tensors: ...

    def live_header(self) -> tuple[Tensor, Tensor]: ...

    def load_header(self, arrays: Tensors, restore_deferred: RestoreDeferred) -> None: ...


class _Header(tf.__internal__.tracking.Trackable):
    def __init__(self, saver: _Saver, restore_deferred: RestoreDeferred) -> None:
        self.saver, self._restore_deferred = saver, restore_deferred

    def _serialize_to_tensors(self) -> Tensors:
        with tf.init_scope():
            buffer = io.BytesIO()
            np.savez(buffer, **self.saver.fixed_header())
        # These change at each update, so they are read when a traced save runs.
        progress, rate = self.saver.live_header()
        return {
            "arrays": tf.constant(buffer.getvalue()),
            "progress": tf.cast(progress, tf.int64),
            "learning_rate": tf.cast(rate, tf.float64),
        }

    def _restore_from_tensors(self, restored_tensors: Tensors) -> None:
        arrays = dict(np.load(io.BytesIO(restored_tensors["arrays"].numpy())))
        arrays["progress"] = restored_tensors["progress"].numpy()
        if not np.isnan(rate := restored_tensors["learning_rate"].numpy()):
            arrays["learning_rate"] = rate
        self.saver.load_header(arrays, self._restore_deferred)

    def _copy_trackable_to_cpu(self, object_map: Any) -> None:
        raise NotImplementedError("tf_optzoo's optimizers cannot be checkpointed asynchronously.")


class _AsVariable(tf.__internal__.tracking.Trackable):
    """A slot that is stored small or sharded, saved as a plain variable of its values would be."""

    def __init__(self, slot: Any) -> None:
        self._slot = slot

    def _serialize_to_tensors(self) -> Tensors:
        with tf.device("CPU:0"):  # A save holds all the values at once.
            return {_VALUE_KEY: tf.identity(self._slot.value)}

    def _restore_from_tensors(self, restored_tensors: Tensors) -> None:
        self._slot.assign(restored_tensors[_VALUE_KEY])


class Checkpointable(KerasOptimizer):
    """Mixed into the optimizers, in front of the tracking that Keras gives them."""

    _inner_optimizers: Callable[[], Sequence[keras.Optimizer]]
    _read_variables: Callable[[], list[Variable]]

    def _checkpoint_through(self, saver: _Saver) -> None:
        self._header = _Header(saver, self._restore_deferred)
        # TensorFlow knows what it has restored by the object's identity.
        self._stand_in = functools.cache(_AsVariable)

    def _trackable_children(self, save_type: str = "checkpoint", **_: Any) -> dict[str, Any]:
        self._maybe_initialize_trackable()
        children = {
            key: self._tracked(v)
            for key, v in self._header.saver.checkpoint_variables().items()
            if save_type == "checkpoint" or isinstance(v, keras.Variable)
        }
        children |= {f"inner.{i}": inner for i, inner in enumerate(self._inner_optimizers())}
        if save_type == "checkpoint":
            return children | {"header": self._header}
        # A SavedModel must reach every variable that a saved function uses.
        used = (*self.variables, *self._read_variables())
        own = (v for v in used if isinstance(v, keras.Variable))
        return children | {f"variable.{i}": unwrap(v) for i, v in enumerate(own)}

    def _restore_deferred(self, key: str, variable: Variable) -> None:
        self._handle_deferred_dependencies(key, self._tracked(variable))

    def _tracked(self, variable: Variable) -> Any:
        is_plain = isinstance(variable, keras.Variable | tf.Variable)
        return unwrap(variable) if is_plain else self._stand_in(variable)
