"""State that only some replicas keep, and the sharing of the weights that they have updated."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.ops.resource_variable_ops import ResourceVariable

from ...types import Shape, Shares, Tensor, Variable
from ..sharded import Sharded, is_whole, shape_of, share_of
from . import distribute

_UNSENDABLE = ("int8", "bfloat16")


def shard_count(strategy: tf.distribute.Strategy) -> int:
    if isinstance(strategy, distribute.TPU_STRATEGIES):
        raise ValueError(
            "`shard_state` gives each replica other variables to update, and `TPUStrategy` runs "
            "one program on all of them. Use Keras' JAX backend with `DataParallel`, or "
            "`state_dtype`."
        )
    has_one_copy = isinstance(strategy, tf.distribute.experimental.CentralStorageStrategy)
    return 1 if has_one_copy else strategy.num_replicas_in_sync


def copies_by_hand(strategy: tf.distribute.Strategy, dtype: str) -> Shares:
    """A whole copy for each replica, where workers cannot broadcast a variable's first value."""
    has_workers = isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy)
    return (range(1),) * strategy.num_replicas_in_sync * (has_workers and dtype in _UNSENDABLE)


class ShardedOverDevices(Sharded):
    def __init__(
        self,
        strategy: tf.distribute.Strategy,
        path: str,
        shape: Shape,
        initial: float,
        dtype: str,
        shares: Shares,
    ) -> None:
        super().__init__(path, shape, dtype, shares)
        self._strategy = strategy
        ids = strategy.experimental_distribute_values_from_function(
            lambda context: context.replica_id_in_sync_group
        )
        replicas = strategy.experimental_local_results(ids)
        self._devices = dict(zip(replicas, strategy.extended.worker_devices, strict=True))
        for replica in (replica for replica in replicas if shares[replica]):
            with tf.device(self._devices[replica]):  # `tf.Variable` would be mirrored.
                filled = tf.fill(shape_of(shape, shares, replica), tf.constant(initial, dtype))
                self.pieces[replica] = ResourceVariable(filled, trainable=False)

    def here(self) -> tf.Variable:
        return self.pieces[distribute.replica_index() or 0]

    @property
    def value(self) -> Tensor:
        if all(self.shares) and is_whole(self.shares):
            return next(iter(self.pieces.values())).read_value()
        pieces = self._strategy.experimental_distribute_values_from_function(self._among_zeros)
        return tf.cast(self._strategy.reduce("SUM", pieces, axis=None), self.dtype)

    def _among_zeros(self, context: Any) -> Tensor:
        replica = context.replica_id_in_sync_group
        dtype = "float32" if self.dtype in _UNSENDABLE else self.dtype
        with tf.device(self._devices[replica]):
            if replica not in self.pieces:
                return tf.zeros(self.shape, dtype)
            piece, rows = tf.cast(self.pieces[replica], dtype), self.shares[replica]
            if is_whole(self.shares):
                return tf.identity(piece)
            margins = [(rows.start, self.shape[0] - rows.stop), *[(0, 0)] * (len(self.shape) - 1)]
            return tf.pad(piece, margins)

    def assign(self, value: Tensor) -> None:
        # A traced restore does not know the shape.
        super().assign(tf.ensure_shape(tf.cast(value, self.dtype), self.shape))


def share_weights(weights: Sequence[tuple[Variable, Shares]], due: Tensor) -> None:
    """Give each replica the rows that the others have updated, in one collective a dtype."""

    def share() -> None:
        unwrapped = [(distribute.unwrap(weight), shares) for weight, shares in weights]
        for dtype in dict.fromkeys(weight.dtype for weight, _ in unwrapped):
            _share([pair for pair in unwrapped if pair[0].dtype == dtype], dtype)

    distribute.together_if(due, share)


def _share(weights: Sequence[tuple[tf.Variable, Shares]], dtype: tf.DType) -> None:
    here, replicas = distribute.replica_index() or 0, range(len(weights[0][1]))
    sizes = np.array(
        [
            [math.prod(shape_of(w.shape, shares, r)) * bool(shares[r]) for w, shares in weights]
            for r in replicas
        ]
    )
    spare = sizes.sum(1).max() - sizes.sum(1)
    own = [
        tf.reshape(share_of(weight.read_value(), shares, here), [-1])
        for weight, shares in weights
        if shares[here]
    ]
    stack = distribute.gather(tf.concat([*own, tf.zeros(spare[here], dtype)], 0))
    pieces = [tf.split(stack[r], [*sizes[r].tolist(), int(spare[r])]) for r in replicas]
    for i, (weight, shares) in enumerate(weights):
        flat = tf.concat([pieces[r][i] for r in replicas if shares[r]], 0)
        # `assign` would aggregate over the replicas.
        tf.raw_ops.AssignVariableOp(resource=weight.handle, value=tf.reshape(flat, weight.shape))
