"""`tf.IndexedSlices` gradients, whose duplicate rows count as their sum."""

import tensorflow as tf

from ...types import Shape, Tensor

_SMALLEST_BUCKET = 64


def in_xla() -> bool:
    return tf.__internal__.get_enclosing_xla_context() is not None


def to_dense(gradient: tf.IndexedSlices, shape: Shape, dtype: str) -> Tensor:
    dense = tf.math.unsorted_segment_sum(
        tf.cast(gradient.values, dtype), gradient.indices, shape[0]
    )
    return tf.reshape(dense, shape)


def touched_rows(gradient: tf.IndexedSlices, shape: Shape) -> Tensor:
    """A mask of the gradient's rows that broadcasts to `shape`."""
    ones = tf.ones_like(gradient.indices, tf.float32)
    hits = tf.math.unsorted_segment_sum(ones, gradient.indices, shape[0])
    return tf.reshape(hits > 0, shape[:1] + (1,) * (len(shape) - 1))


def distinct_rows(gradient: tf.IndexedSlices, dtype: str, pad: bool) -> tuple[Tensor, Tensor]:
    """Return each row's index once, and its summed values.

    XLA compiles anew for each length, so `pad` rounds the length up to a power of two. Under
    XLA it stays the input's. Spare places hold zeros at an index past any table, where XLA's
    scatter writes nothing.
    """
    # A GPU has no segment ops for int64.
    indices, values = tf.cast(gradient.indices, tf.int32), tf.cast(gradient.values, dtype)
    length = tf.size(indices)
    if in_xla():  # `tf.unique` has no static shape.
        order = tf.argsort(indices)
        indices, values = tf.gather(indices, order), tf.gather(values, order)
        changes = tf.not_equal(indices, tf.concat([indices[:1], indices[:-1]], 0))
        places = tf.cumsum(tf.cast(changes, tf.int32))
    else:
        distinct, places = tf.unique(indices)
        length = tf.size(distinct)
        if pad:
            buckets = _SMALLEST_BUCKET * 2 ** tf.range(25)
            length = tf.reduce_min(tf.where(buckets >= length, buckets, buckets[-1]))
    return (
        tf.math.unsorted_segment_min(indices, places, length),
        tf.math.unsorted_segment_sum(values, places, length),
    )


def from_rows(rows: Tensor, values: Tensor, like: tf.IndexedSlices) -> tf.IndexedSlices:
    """Undo `distinct_rows`, with every index inside the table."""
    rows = tf.cast(tf.where(rows == rows.dtype.max, rows[:1], rows), like.indices.dtype)
    return tf.IndexedSlices(tf.cast(values, like.dtype), rows, like.dense_shape)
