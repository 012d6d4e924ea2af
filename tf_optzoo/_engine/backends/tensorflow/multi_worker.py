"""TensorFlow's strategy for several workers, mended for Keras 3, and kept in step."""

from typing import Any

import tensorflow as tf

from ...types import Tensor
from .sparse import in_xla

_SUMMABLE = (tf.bfloat16, tf.float16, tf.float32, tf.float64, tf.int32, tf.int64)
_APART = (
    "The workers have made different numbers of updates, so their weights differ. They have "
    "probably loaded different backups. Give all the same one, or use `tf_optzoo.Resume`."
)


def check_same_count(strategy: tf.distribute.Strategy, counter: tf.Variable) -> None:
    """In a replica's step, fail if workers are apart. A load cannot tell, since it may be alone."""
    context, replicas = tf.distribute.get_replica_context(), strategy.num_replicas_in_sync
    has_workers = isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy) and (
        replicas > len(strategy.extended.worker_devices)
    )
    if has_workers and context and context.strategy is strategy and not in_xla():
        count = tf.cast(counter, tf.float64)
        tf.debugging.assert_equal(context.all_reduce("SUM", count), replicas * count, _APART)


class MultiWorkerMirroredStrategy(tf.distribute.MultiWorkerMirroredStrategy):
    """Train on several machines with Keras 3's `fit`, which fails under TensorFlow's own class.

    Only `reduce` differs, which accepts what Keras passes it. It reduces each tensor of a nested
    structure, and ignores `axis` for scalars. Keras also asks for the mean of the replicas' first
    batches, only to learn their shapes. Where those have no mean, as for strings or unequal
    sizes, `reduce` gives this worker's.

    Make the strategy at the start of the program, before any other TensorFlow operation.

    Args:
        cluster_resolver: Describes the workers. By default, the `TF_CONFIG` environment variable
            does. Without that, there is one worker.
        communication_options: A `tf.distribute.experimental.CommunicationOptions`, or `None`.

    Example:
        >>> strategy = tf_optzoo.distribute.MultiWorkerMirroredStrategy()  # doctest: +SKIP
        >>> with strategy.scope():  # doctest: +SKIP
        ...     model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
        ...     model.compile(tf_optzoo.AdamW(), "mse")
    """

    def reduce(self, reduce_op: Any, value: Any, axis: int | None = None) -> Any:
        reduce = super().reduce
        is_mean = reduce_op in ("MEAN", "mean", tf.distribute.ReduceOp.MEAN)

        def reduce_one(leaf: Any) -> Tensor:
            local = self.experimental_local_results(leaf)[0]
            if is_mean and axis is None and tf.executing_eagerly() and not self._has_mean(leaf):
                return local
            is_scalar = axis is not None and tf.convert_to_tensor(local).shape.rank == 0
            return reduce(reduce_op, leaf, None if is_scalar else axis)

        return tf.nest.map_structure(reduce_one, value)

    def _has_mean(self, leaf: Any) -> bool:
        """Whether all replicas hold numbers of one shape. Every worker gets the same answer."""
        local = self.experimental_local_results(leaf)[0]
        if isinstance(local, tf.RaggedTensor | tf.SparseTensor):
            return False
        if not isinstance(local, tf.Tensor):
            return True
        if local.dtype not in _SUMMABLE:
            return False
        if local.shape.rank == 0:
            return True
        shapes = self.gather(self.run(lambda x: tf.shape(x)[None], (leaf,)), axis=0).numpy()
        return bool((shapes == shapes[0]).all())
