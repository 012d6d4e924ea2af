"""Functions in their 0.12 order of arguments, for programs that pass them around as values."""

import tensorflow.compat.v1 as tf


def _sigmoid_cross_entropy(logits, targets, name=None):
    """Take the logits first, as sigmoid_cross_entropy_with_logits did in TensorFlow 0.12."""
    return tf.nn.sigmoid_cross_entropy_with_logits(logits=logits, labels=targets, name=name)


def _softmax_cross_entropy(logits, labels, dim=-1, name=None):
    """Take the logits first, as softmax_cross_entropy_with_logits did in TensorFlow 0.12."""
    return tf.nn.softmax_cross_entropy_with_logits_v2(
        logits=logits, labels=tf.stop_gradient(labels), axis=dim, name=name
    )


def _sparse_softmax_cross_entropy(logits, labels, name=None):
    """Take the logits first, as sparse_softmax_cross_entropy_with_logits did in 0.12."""
    return tf.nn.sparse_softmax_cross_entropy_with_logits(logits=logits, labels=labels, name=name)


def _weighted_cross_entropy(logits, targets, pos_weight, name=None):
    """Take the logits first, as weighted_cross_entropy_with_logits did in TensorFlow 0.12."""
    return tf.nn.weighted_cross_entropy_with_logits(
        logits=logits, labels=targets, pos_weight=pos_weight, name=name
    )


def _log_poisson_loss(log_input, targets, compute_full_loss=False, name=None):
    """Take the prediction first, as log_poisson_loss did in TensorFlow 0.12."""
    return tf.nn.log_poisson_loss(
        log_input=log_input, targets=targets, compute_full_loss=compute_full_loss, name=name
    )


def _concat(concat_dim, values, name="concat"):
    """Take the axis first, as tf.concat did in TensorFlow 0.12."""
    return tf.concat(axis=concat_dim, values=values, name=name)


def _split(split_dim, num_split, value, name="split"):
    """Take the axis first, as tf.split did in TensorFlow 0.12."""
    return tf.split(axis=split_dim, num_or_size_splits=num_split, value=value, name=name)


def _div(x, y, name=None):
    """Truncate the quotient of integers, as tf.div did in TensorFlow 0.12."""
    return tf.raw_ops.Div(x=x, y=y, name=name)


def _logits_first(loss):
    """Adapt a 0.12 softmax_loss_function, which took the logits and then the labels."""
    return loss and (lambda labels, logits: loss(logits, labels))
