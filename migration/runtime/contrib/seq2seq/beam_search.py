"""The beam search of ``tf.contrib.seq2seq``. Its penalties are Wu et al.'s (arXiv:1609.08144)."""

# Named tuples are made by a call, which mypy cannot follow.
# mypy: disable-error-code="misc"

import tensorflow.compat.v1 as tf

from .attention import _size_of
from .decoder_inputs import _embedder
from .decoders import _Decoder, _record


def _tile_batch(t, multiplier, name=None):
    """Repeat each row, once for each beam."""

    def repeat(tensor):
        tensor = tf.convert_to_tensor(tensor)
        return tf.gather(tensor, tf.range(_size_of(tensor, 0) * multiplier) // multiplier)

    return tf.nest.map_structure(repeat, t)


def _gather_tree(step_ids, parent_ids, max_sequence_lengths, end_token, name=None):
    """Trace each last beam back to the start. All are shaped [time, batch, beam]."""
    step_ids, parent_ids = tf.convert_to_tensor(step_ids), tf.convert_to_tensor(parent_ids)
    is_live = tf.range(tf.shape(step_ids)[0])[:, None] < tf.cast(max_sequence_lengths, tf.int32)

    def step_back(later, step):
        beams, (ids, parents, live) = later[0], step
        ids, parents = (tf.gather(part, beams, batch_dims=1) for part in (ids, parents))
        return tf.where(live, parents, beams), tf.where(live, ids, tf.zeros_like(ids) + end_token)

    last = tf.zeros_like(parent_ids[0]) + tf.range(tf.shape(step_ids)[2])
    last.set_shape(parent_ids.shape[1:])
    _, ids = tf.scan(step_back, (step_ids, parent_ids, is_live), (last, last), reverse=True)
    ends = tf.cumsum(tf.cast(tf.equal(ids, end_token), tf.int32), axis=0)
    return tf.where(ends > 0, tf.zeros_like(ids) + end_token, ids, name=name)


class _BeamSearchDecoderOutput(_record("scores predicted_ids parent_ids")):
    """The beams that one step keeps."""


class _FinalBeamSearchDecoderOutput(_record("predicted_ids beam_search_decoder_output")):
    """Each beam's tokens from start to end, and the steps that led to them."""


class _BeamSearchDecoderState(
    _record("cell_state log_probs finished lengths accumulated_attention_probs")
):
    """The state of each beam, shaped [batch, beam, ...]."""


class _BeamSearchDecoder(_Decoder):
    """Keep the best few continuations of each row at each step."""

    tracks_own_finished = True

    def __init__(
        self,
        cell,
        embedding,
        start_tokens,
        end_token,
        initial_state,
        beam_width,
        output_layer=None,
        length_penalty_weight=0.0,
        coverage_penalty_weight=0.0,
        reorder_tensor_arrays=True,
    ):
        self._cell, self._output_layer = cell, output_layer
        self._embedding_fn, self._beam_width = _embedder(embedding), beam_width
        self._length_penalty_weight = length_penalty_weight
        self._coverage_penalty_weight = coverage_penalty_weight
        self._has_coverage = tf.get_static_value(tf.convert_to_tensor(coverage_penalty_weight)) != 0
        self._reorder_tensor_arrays = reorder_tensor_arrays
        start_tokens = tf.convert_to_tensor(start_tokens, tf.int32)
        self._end_token = tf.convert_to_tensor(end_token, tf.int32)
        self._batch_size = _size_of(start_tokens, 0)
        self._start_tokens = tf.tile(start_tokens[:, None], [1, beam_width])
        self._start_inputs = self._embedding_fn(self._start_tokens)
        self._initial_cell_state = self._by_beam(initial_state)
        self._dtype = tf.nest.flatten(initial_state)[0].dtype

    batch_size = property(lambda self: self._batch_size)
    output_dtype = property(lambda self: _BeamSearchDecoderOutput(self._dtype, tf.int32, tf.int32))

    @property
    def output_size(self):
        return _BeamSearchDecoderOutput(*[tf.TensorShape([self._beam_width])] * 3)

    @staticmethod
    def _on_rows(change, nested):
        def visit(part):
            return part if isinstance(part, tf.TensorArray) or not part.shape.rank else change(part)

        return tf.nest.map_structure(visit, nested)

    def _reshaped(self, nested, old_axes, sizes):
        def reshape(part):
            rest = [_size_of(part, axis) for axis in range(old_axes, part.shape.rank)]
            return tf.reshape(part, [*sizes, *rest])

        return self._on_rows(reshape, nested)

    def _by_beam(self, nested):
        return self._reshaped(nested, 1, [self._batch_size, self._beam_width])

    def _as_batch(self, nested):
        return self._reshaped(nested, 2, [self._batch_size * self._beam_width])

    def _attention_of(self, cell_state):
        """Return the mean alignments of the attention in a state."""
        is_stack = not hasattr(cell_state, "alignments") and isinstance(cell_state, tuple)
        states = cell_state if is_stack else [cell_state]
        found = [tf.nest.flatten(each.alignments) for each in states if hasattr(each, "alignments")]
        if not found:
            raise ValueError("coverage_penalty_weight needs a cell with attention")
        return tf.reduce_mean([tf.reduce_mean(layer, axis=0) for layer in found], axis=0)

    def initialize(self, name=None):
        # All beams start alike, so only the first may grow.
        finished = tf.zeros_like(self._start_tokens) + tf.range(self._beam_width) > 0
        zeros = tf.zeros_like(finished, self._dtype)
        state = _BeamSearchDecoderState(
            self._initial_cell_state,
            tf.where(finished, zeros - float("inf"), zeros),
            finished,
            tf.zeros_like(finished, tf.int64),
            self._attention_of(self._initial_cell_state) if self._has_coverage else (),
        )
        return finished, self._start_inputs, state

    def _scores(self, log_probs, lengths, finished, coverage):
        stretch = ((5.0 + tf.cast(lengths, tf.float32)) / 6.0) ** self._length_penalty_weight
        scores = log_probs / tf.cast(stretch, log_probs.dtype)
        if not self._has_coverage:
            return scores
        covered = tf.where(coverage > 0, tf.minimum(coverage, 1.0), tf.ones_like(coverage))
        penalty = tf.reduce_sum(tf.math.log(covered), axis=2) * tf.cast(finished, scores.dtype)
        return scores + self._coverage_penalty_weight * penalty[:, :, None]

    def step(self, time, inputs, state, name=None):
        result = self._cell(self._as_batch(inputs), self._as_batch(state.cell_state))
        logits, cell_state = self._by_beam(tuple(result))
        if self._output_layer is not None:
            logits = self._output_layer(logits)
        words, is_open = _size_of(logits, 2), ~state.finished
        is_word = tf.not_equal(tf.range(words), self._end_token)
        # A finished beam can only repeat the end token, which costs it nothing.
        only_end = tf.cast(is_word, logits.dtype) * logits.dtype.min
        growth = tf.where_v2(is_open[:, :, None], tf.nn.log_softmax(logits), only_end)
        log_probs = state.log_probs[:, :, None] + growth
        lengths = state.lengths[:, :, None] + tf.cast(is_open[:, :, None] & is_word, tf.int64)
        coverage = state.accumulated_attention_probs
        if self._has_coverage:
            coverage += self._attention_of(cell_state) * tf.cast(is_open, logits.dtype)[:, :, None]
        scores = self._scores(log_probs, lengths, state.finished, coverage)

        flat = [self._batch_size, self._beam_width * words]
        scores, best = tf.nn.top_k(tf.reshape(scores, flat), self._beam_width)
        parents, ids = best // words, best % words
        cell_state, was_open, lengths, coverage = self._on_rows(
            lambda part: tf.gather(part, parents, batch_dims=1),
            (cell_state, is_open, state.lengths, coverage),
        )
        finished = ~was_open | tf.equal(ids, self._end_token)
        log_probs = tf.gather(tf.reshape(log_probs, flat), best, batch_dims=1)
        lengths += tf.cast(was_open, tf.int64)
        inputs = tf.cond(
            tf.reduce_all(finished), lambda: self._start_inputs, lambda: self._embedding_fn(ids)
        )
        state = _BeamSearchDecoderState(cell_state, log_probs, finished, lengths, coverage)
        return _BeamSearchDecoderOutput(scores, ids, parents), state, inputs, finished

    def finalize(self, outputs, final_state, sequence_lengths):
        parents, lengths = outputs.parent_ids, final_state.lengths
        longest = tf.reduce_max(lengths, axis=1)

        def in_beam_order(history):
            if not isinstance(history, tf.TensorArray) or not history.element_shape.rank:
                return history
            own = tf.zeros_like(parents) + tf.range(self._beam_width)
            is_live = tf.range(tf.shape(parents, out_type=tf.int64)[0])[:, None, None] < lengths
            beams = tf.where(is_live, _gather_tree(own, parents, longest, -1), own)
            steps = history.stack()
            by_beam = tf.reshape(steps, [*tf.unstack(tf.shape(parents)), -1])
            return tf.reshape(tf.gather(by_beam, beams, batch_dims=2), tf.shape(steps))

        if self._reorder_tensor_arrays:
            ordered = tf.nest.map_structure(in_beam_order, final_state.cell_state)
            final_state = final_state._replace(cell_state=ordered)
        ids = _gather_tree(outputs.predicted_ids, parents, longest, self._end_token)
        return _FinalBeamSearchDecoderOutput(ids, outputs), final_state
