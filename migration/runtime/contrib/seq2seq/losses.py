"""The sequence losses of ``tf.nn.seq2seq`` and ``tf.contrib``."""

import tensorflow.compat.v1 as tf


def _sequence_loss_by_example(
    logits, targets, weights, average_across_timesteps=True, softmax_loss_function=None, name=None
):
    """Return each example's weighted cross-entropy over a list of time steps."""
    losses = []
    for step_logits, labels, weight in zip(logits, targets, weights, strict=True):
        if softmax_loss_function is None:
            labels = tf.reshape(labels, [-1])
        loss = softmax_loss_function or tf.nn.sparse_softmax_cross_entropy_with_logits
        losses.append(loss(labels=labels, logits=step_logits) * weight)
    total = tf.add_n(losses, name=name)
    return total / (tf.add_n(list(weights)) + 1e-12) if average_across_timesteps else total


def _legacy_sequence_loss(
    logits,
    targets,
    weights,
    average_across_timesteps=True,
    average_across_batch=True,
    softmax_loss_function=None,
    name=None,
):
    """Return the weighted cross-entropy of a batch over a list of time steps."""
    losses = _sequence_loss_by_example(
        logits, targets, weights, average_across_timesteps, softmax_loss_function
    )
    return (tf.reduce_mean if average_across_batch else tf.reduce_sum)(losses, name=name)


def _sequence_loss(
    logits,
    targets,
    weights,
    average_across_timesteps=True,
    average_across_batch=True,
    sum_over_timesteps=False,
    sum_over_batch=False,
    softmax_loss_function=None,
    name=None,
):
    """Return the weighted cross-entropy of logits shaped [batch, time, classes]."""
    loss = softmax_loss_function or tf.nn.sparse_softmax_cross_entropy_with_logits
    rows = tf.reshape(logits, [-1, tf.shape(logits)[2]])
    losses = loss(labels=tf.reshape(targets, [-1]), logits=rows)
    losses = tf.reshape(losses, tf.shape(weights)) * weights
    if sum_over_timesteps or sum_over_batch:
        if average_across_timesteps or average_across_batch:
            raise ValueError("To sum over an axis, turn both averages off")
        # Such a sum is still divided, by the number of weights that are not zero.
        weights = tf.cast(tf.not_equal(weights, 0), losses.dtype)
    axes = [0] * bool(average_across_batch or sum_over_batch)
    axes += [1] * bool(average_across_timesteps or sum_over_timesteps)
    if axes:
        losses = tf.reduce_sum(losses, axes) / (tf.reduce_sum(weights, axes) + 1e-12)
    return tf.identity(losses, name=name)


def _model_with_buckets(
    encoder_inputs,
    decoder_inputs,
    targets,
    weights,
    buckets,
    seq2seq,
    softmax_loss_function=None,
    per_example_loss=False,
    name=None,
):
    """Build one model for each pair of lengths, all on the same weights."""
    if len(encoder_inputs) < buckets[-1][0] or min(len(targets), len(weights)) < buckets[-1][1]:
        raise ValueError(
            f"The inputs, targets or weights are shorter than the bucket {buckets[-1]}"
        )
    loss = _sequence_loss_by_example if per_example_loss else _legacy_sequence_loss
    outputs, losses = [], []
    for read, written in buckets:
        with tf.variable_scope(tf.get_variable_scope(), reuse=bool(outputs) or None):
            logits, _ = seq2seq(encoder_inputs[:read], decoder_inputs[:written])
            wanted = targets[:written], weights[:written]
            losses.append(loss(logits, *wanted, softmax_loss_function=softmax_loss_function))
        outputs.append(logits)
    return outputs, losses
