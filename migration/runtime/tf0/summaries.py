"""The 0.x summaries. Today's prefix a tag with the name scope, and number it if it is taken."""

import tensorflow.compat.v1 as tf


def _collect_summary(summary, collections):
    """Add a summary to the collections that merge_all reads."""
    tf.add_to_collections([tf.GraphKeys.SUMMARIES] if collections is None else collections, summary)
    return summary


def _scalar_summary(tags, values, collections=None, name=None):
    """Record a summary under exactly this tag, which tf.summary.scalar would alter."""
    summary = tf.raw_ops.ScalarSummary(tags=tags, values=values, name=name)
    return _collect_summary(summary, collections)


def _histogram_summary(tag, values, collections=None, name=None):
    """Record a summary under exactly this tag, which tf.summary.histogram would alter."""
    summary = tf.raw_ops.HistogramSummary(tag=tag, values=values, name=name)
    return _collect_summary(summary, collections)


def _image_summary(tag, tensor, max_images=3, collections=None, name=None):
    """Record a summary under exactly this tag, which tf.summary.image would alter."""
    summary = tf.raw_ops.ImageSummary(tag=tag, tensor=tensor, max_images=max_images, name=name)
    return _collect_summary(summary, collections)


def _audio_summary(tag, tensor, sample_rate, max_outputs=3, collections=None, name=None):
    """Record a summary under exactly this tag, which tf.summary.audio would alter."""
    summary = tf.raw_ops.AudioSummaryV2(
        tag=tag, tensor=tensor, sample_rate=sample_rate, max_outputs=max_outputs, name=name
    )
    return _collect_summary(summary, collections)


class _TensorFlowLogger:
    """What programs used of the private tf.logging._logger."""

    setLevel = staticmethod(lambda level: tf.get_logger().setLevel(level))
    addHandler = staticmethod(lambda handler: tf.get_logger().addHandler(handler))
