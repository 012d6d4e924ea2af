"""The linear-chain conditional random field of ``tf.contrib.crf``."""

import tensorflow.compat.v1 as tf


def _crf_unary_score(tag_indices, sequence_lengths, inputs):
    """Return the sum of each sequence's scores for its own tags."""
    tags = tf.one_hot(tag_indices, tf.shape(inputs)[2], dtype=inputs.dtype)
    mask = tf.sequence_mask(sequence_lengths, tf.shape(inputs)[1], inputs.dtype)
    return tf.reduce_sum(tf.reduce_sum(inputs * tags, axis=2) * mask, axis=1)


def _crf_binary_score(tag_indices, sequence_lengths, transition_params):
    """Return the sum of each sequence's scores for the moves between its tags."""
    moves = tf.stack([tag_indices[:, :-1], tag_indices[:, 1:]], axis=2)
    scores = tf.gather_nd(transition_params, moves)
    mask = tf.sequence_mask(sequence_lengths, tf.shape(tag_indices)[1], scores.dtype)
    return tf.reduce_sum(scores * mask[:, 1:], axis=1)


def _crf_sequence_score(inputs, tag_indices, sequence_lengths, transition_params):
    """Return the unnormalized score of each sequence of tags."""
    unary = _crf_unary_score(tag_indices, sequence_lengths, inputs)
    return unary + _crf_binary_score(tag_indices, sequence_lengths, transition_params)


def _crf_log_norm(inputs, sequence_lengths, transition_params):
    """Return the logarithm of the summed exponentials of all paths' scores."""
    lengths = tf.cast(sequence_lengths, tf.int32)

    def extend(step, totals):
        longer = tf.reduce_logsumexp(totals[:, :, None] + transition_params, axis=1)
        longer = tf.where(step < lengths, longer + inputs[:, step], totals)
        return step + 1, tf.ensure_shape(longer, totals.shape)

    _, totals = tf.while_loop(lambda step, _: step < tf.shape(inputs)[1], extend, (1, inputs[:, 0]))
    return tf.reduce_logsumexp(totals, axis=1) * tf.cast(lengths > 0, inputs.dtype)


def _crf_log_likelihood(inputs, tag_indices, sequence_lengths, transition_params=None):
    """Return the log-likelihood of each sequence of tags, and the matrix of transitions."""
    if transition_params is None:
        transition_params = tf.get_variable("transitions", [inputs.shape[2]] * 2)
    score = _crf_sequence_score(inputs, tag_indices, sequence_lengths, transition_params)
    return score - _crf_log_norm(inputs, sequence_lengths, transition_params), transition_params


def _crf_decode(potentials, transition_params, sequence_length):
    """Return each sequence's best tags, padded with zeros, and their score."""
    lengths = tf.maximum(tf.cast(sequence_length, tf.int32), 1)
    steps = tf.range(tf.shape(potentials)[1])
    # Past a sequence's end the scores stand still, and each tag points back at itself.
    itself = tf.zeros_like(potentials[:, 0], tf.int32) + tf.range(tf.shape(potentials)[2])

    def forward(previous, step):
        moves = previous[0][:, :, None] + transition_params
        is_live = tf.logical_and(step > 0, step < lengths)
        best = tf.where(is_live, tf.reduce_max(moves, axis=1) + potentials[:, step], previous[0])
        pointers = tf.where(is_live, tf.argmax(moves, axis=1, output_type=tf.int32), itself)
        return tf.ensure_shape(best, previous[0].shape), tf.ensure_shape(pointers, itself.shape)

    def backward(tags, pointers):
        return tf.ensure_shape(tf.gather(pointers, tags, batch_dims=1), tags.shape)

    scores, pointers = tf.scan(forward, steps, (potentials[:, 0], itself))
    last = tf.argmax(scores[-1], axis=1, output_type=tf.int32)
    earlier = tf.scan(backward, pointers, last, reverse=True)
    tags = tf.transpose(tf.concat(values=[earlier[1:], last[None]], axis=0))
    return tags * tf.sequence_mask(lengths, tf.size(steps), tf.int32), tf.reduce_max(scores[-1], 1)


def _viterbi_decode(score, transition_params):
    """Return the best tags of one sequence and their score, in NumPy."""
    import numpy as np

    score, transition_params = np.asarray(score), np.asarray(transition_params)
    best, pointers = score[0], []
    for step_scores in score[1:]:
        moves = best[:, None] + transition_params
        pointers.append(moves.argmax(axis=0))
        best = moves.max(axis=0) + step_scores
    tags = [best.argmax()]
    for step_pointers in reversed(pointers):
        tags.append(step_pointers[tags[-1]])
    return tags[::-1], best.max()
