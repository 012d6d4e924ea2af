"""TensorFlow's answers to what the engine asks of a backend."""

import contextlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import keras
import tensorflow as tf

from . import tf_distribute
from .plain_backend import Call, PlainBackend
from .tf_checkpoint import Checkpointable
from .tf_kernels import Kernels
from .types import Tensor, Tensors, Variable


def _spec(value: Any) -> Any:
    if isinstance(value, tf.IndexedSlices):
        return tf.IndexedSlicesSpec(
            [None, *value.values.shape[1:]], value.dtype, value.indices.dtype
        )
    return None if value is None else tf.TensorSpec(value.shape, value.dtype)


class TensorFlowBackend(PlainBackend):
    checkpoint_base = Checkpointable

    def __init__(self) -> None:
        super().__init__()
        self.strategy = tf_distribute.current_strategy()
        self._kernels = Kernels(self.compiled)

    def run(self, call: Call) -> Tensors:
        return self._kernels.run(call)

    def run_all(self, calls: Sequence[Call]) -> list[Tensors]:
        return self._kernels.run_all(calls)

    def run_update(self, key: Hashable, update: Callable[[Any], None], inputs: Any) -> None:
        if not tf_distribute.owns_variables(self.strategy):
            return
        if not tf.executing_eagerly():
            update(inputs)
            return
        # One graph for all the kernels: Python would dispatch them one at a time.
        flat = [
            tf.IndexedSlices(x.values, x.indices) if self.is_sparse(x) else x
            for x in tf.nest.flatten(inputs)
        ]
        types = tuple(x if x is None else (self.is_sparse(x), x.dtype) for x in flat)
        index_types = tuple(x.indices.dtype for x in flat if self.is_sparse(x))
        signature = (key, types, index_types, tf_distribute.replica_index())
        if signature not in self.compiled:
            structure = tf.nest.map_structure(lambda _: None, inputs)
            traced = tf.function(
                lambda *flat: update(tf.nest.pack_sequence_as(structure, flat)), autograph=False
            )
            self.compiled[signature] = traced.get_concrete_function(*map(_spec, flat))
        self.compiled[signature](*flat)

    @staticmethod
    def is_variable(value: Any) -> bool:
        return isinstance(value, keras.Variable | tf.Variable)

    @staticmethod
    def untransformed(function: Callable[..., Any]) -> Callable[..., Any]:
        return tf.autograph.experimental.do_not_convert(function)

    @staticmethod
    def is_tracing() -> bool:
        return not tf.executing_eagerly()

    @contextlib.contextmanager
    def outside_trace(self) -> Iterator[None]:
        with tf.init_scope(), tf_distribute.in_scope(self.strategy):
            yield

    def beside(self, variable: Variable) -> contextlib.AbstractContextManager[Any]:
        return self.strategy.extended.colocate_vars_with(tf_distribute.unwrap(variable))

    def check_placement(self, variable: Variable) -> None:
        tf_distribute.check_same_strategy(self.strategy, variable)

    @staticmethod
    def replica_count() -> int:
        context = tf.distribute.get_replica_context()
        return context.num_replicas_in_sync if context else 1

    def sum_over_replicas(self, gradients: Sequence[Tensor], by_maximum: Sequence[bool]) -> list:
        return tf_distribute.all_reduce(self.strategy, gradients, by_maximum)

    @staticmethod
    def as_gradient(value: Any, dtype: str) -> Tensor:
        if isinstance(value, tf.IndexedSlices):
            values = tf.convert_to_tensor(value.values, dtype_hint=dtype)
            return tf.IndexedSlices(values, tf.convert_to_tensor(value.indices), value.dense_shape)
        if isinstance(value, tf.SparseTensor):
            return tf.sparse.to_dense(tf.sparse.reorder(value))
        return (
            value if isinstance(value, tf.Tensor) else tf.convert_to_tensor(value, dtype_hint=dtype)
        )

    @staticmethod
    def is_sparse(gradient: Tensor) -> bool:
        return isinstance(gradient, tf.IndexedSlices)
