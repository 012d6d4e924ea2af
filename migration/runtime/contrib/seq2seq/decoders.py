"""Step-by-step decoding, as in ``tf.contrib.seq2seq``.

Private attributes keep their old names, since programs subclass these classes and read them.
"""

# Named tuples are made by a call, which mypy cannot follow.
# mypy: disable-error-code="misc"

import tensorflow.compat.v1 as tf


def _record(fields):
    """Return a named tuple to derive a class from."""
    import collections

    return collections.namedtuple("Record", fields)


def _swap_batch_and_time(tensor):
    """Exchange the first two axes."""
    tensor = tf.convert_to_tensor(tensor)
    rank = tensor.shape.rank
    if rank is None:
        return tf.transpose(
            tensor, tf.concat(values=[[1, 0], tf.range(2, tf.rank(tensor))], axis=0)
        )
    return tf.transpose(tensor, [1, 0, *range(2, rank)]) if rank > 1 else tensor


def _keep_rows(is_kept, kept, fresh):
    """Take the marked rows from one value. A scalar or a TensorArray has no rows."""
    if isinstance(fresh, tf.TensorArray) or fresh.shape.rank == 0:
        return fresh
    fresh.set_shape(kept.shape)
    return tf.where(is_kept, kept, fresh)


class _Decoder:
    """What dynamic_decode runs: initialize(), step(), and optionally finalize()."""

    tracks_own_finished = False

    def finalize(self, outputs, final_state, sequence_lengths):
        return outputs, final_state


class _BasicDecoderOutput(_record("rnn_output sample_id")):
    """A cell's output, and what the helper drew from it."""


class _BasicDecoder(_Decoder):
    """Run a cell, and let a helper choose each next input."""

    def __init__(self, cell, helper, initial_state, output_layer=None):
        self._cell, self._helper = cell, helper
        self._initial_state, self._output_layer = initial_state, output_layer

    batch_size = property(lambda self: self._helper.batch_size)

    def _rnn_output_size(self):
        def after_layer(size):
            batched = tf.TensorShape([None]).concatenate(size)
            return self._output_layer.compute_output_shape(batched)[1:]

        sizes = self._cell.output_size
        return sizes if self._output_layer is None else tf.nest.map_structure(after_layer, sizes)

    @property
    def output_size(self):
        return _BasicDecoderOutput(self._rnn_output_size(), self._helper.sample_ids_shape)

    @property
    def output_dtype(self):
        dtype = tf.nest.flatten(self._initial_state)[0].dtype
        dtypes = tf.nest.map_structure(lambda _: dtype, self._rnn_output_size())
        return _BasicDecoderOutput(dtypes, self._helper.sample_ids_dtype)

    def initialize(self, name=None):
        return (*self._helper.initialize(), self._initial_state)

    def step(self, time, inputs, state, name=None):
        outputs, state = self._cell(inputs, state)
        if self._output_layer is not None:
            outputs = self._output_layer(outputs)
        now = {"time": time, "outputs": outputs, "state": state}
        ids = self._helper.sample(**now)
        finished, inputs, state = self._helper.next_inputs(sample_ids=ids, **now)
        return _BasicDecoderOutput(outputs, ids), state, inputs, finished


def _dynamic_decode(
    decoder,
    output_time_major=False,
    impute_finished=False,
    maximum_iterations=None,
    parallel_iterations=32,
    swap_memory=False,
    scope=None,
):
    """Step a decoder until every row has finished. Return its outputs, state and lengths."""
    each = tf.nest.map_structure

    def history_of(size, dtype):
        rows = tf.get_static_value(tf.convert_to_tensor(decoder.batch_size))
        is_known = isinstance(size, tf.TensorShape) and size.rank
        shape = tf.TensorShape([rows]).concatenate(size) if is_known else None
        return tf.TensorArray(dtype, size=0, dynamic_size=True, element_shape=shape)

    def advance(time, finished, inputs, state, histories, lengths):
        outputs, next_state, inputs, ends = decoder.step(time, inputs, state)
        if impute_finished:
            outputs = each(lambda part: _keep_rows(finished, tf.zeros_like(part), part), outputs)
            next_state = each(lambda *pair: _keep_rows(finished, *pair), state, next_state)
        histories = each(lambda history, part: history.write(time, part), histories, outputs)
        lengths = tf.where(finished, lengths, tf.zeros_like(lengths) + time + 1)
        ends = ends if decoder.tracks_own_finished else tf.logical_or(ends, finished)
        return time + 1, ends, inputs, next_state, histories, lengths

    with tf.variable_scope(scope, "decoder"):
        finished, inputs, state = decoder.initialize()
        finished = tf.convert_to_tensor(finished)
        histories = each(history_of, decoder.output_size, decoder.output_dtype)
        *_, state, histories, lengths = tf.while_loop(
            lambda time, finished, *_: ~tf.reduce_all(finished),
            advance,
            (tf.constant(0), finished, inputs, state, histories, tf.zeros_like(finished, tf.int32)),
            parallel_iterations=parallel_iterations,
            swap_memory=swap_memory,
            maximum_iterations=maximum_iterations,
        )
        outputs = each(lambda history: history.stack(), histories)
        outputs, state = decoder.finalize(outputs, state, lengths)
    return outputs if output_time_major else each(_swap_batch_and_time, outputs), state, lengths
