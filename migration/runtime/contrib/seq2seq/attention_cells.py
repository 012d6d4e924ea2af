"""The cell of ``tf.contrib.seq2seq`` that attends to a memory at each step."""

# Named tuples are made by a call, which mypy cannot follow.
# mypy: disable-error-code="misc"

import tensorflow.compat.v1 as tf

from ...python.naming import _old_class_name
from .attention import _unbiased_dense
from .decoders import _record


def _attend(attention_mechanism, cell_output, attention_state, attention_layer):
    """Return one mechanism's attention, its alignments and its next state."""
    alignments, state = attention_mechanism(cell_output, state=attention_state)
    attention = tf.matmul(alignments[:, None], attention_mechanism.values)[:, 0]
    if attention_layer is not None:
        attention = attention_layer(tf.concat(values=[cell_output, attention], axis=1))
    return attention, alignments, state


class _AttentionWrapperState(
    _record("cell_state attention time alignments alignment_history attention_state")
):
    """The state of an AttentionWrapper."""

    def clone(self, **kwargs):
        def in_old_shape(old, new):
            if not (tf.is_tensor(old) and tf.is_tensor(new)):
                return new
            new = tf.identity(new)
            new.set_shape(old.shape)
            return new

        return tf.nest.map_structure(in_old_shape, self, self._replace(**kwargs))


@_old_class_name
class _AttentionWrapper(tf.nn.rnn_cell.RNNCell):
    """Give a cell the last step's attention, and attend with its output."""

    def __init__(
        self,
        cell,
        attention_mechanism,
        attention_layer_size=None,
        alignment_history=False,
        cell_input_fn=None,
        output_attention=True,
        initial_cell_state=None,
        name=None,
        attention_layer=None,
        attention_fn=None,
        dtype=None,
    ):
        super().__init__(name=name, dtype=dtype)
        mechanisms = tf.nest.flatten(attention_mechanism)
        layers = [] if attention_layer is None else tf.nest.flatten(attention_layer)
        if attention_layer_size is not None:
            if layers:
                raise ValueError("Pass attention_layer_size or attention_layer, and not both")
            sizes = tf.nest.flatten(attention_layer_size)
            layers = [
                _unbiased_dense(size, "attention_layer", mechanisms[0].dtype) for size in sizes
            ]
        widths = [int(mechanism.values.shape[-1]) for mechanism in mechanisms]
        if layers:
            widths = [
                int(layer.compute_output_shape([None, cell.output_size + width])[-1])
                for layer, width in zip(layers, widths, strict=True)
            ]
        self._cell, self._initial_cell_state = cell, initial_cell_state
        self._is_multi = isinstance(attention_mechanism, list | tuple)
        self._attention_mechanisms, self._attention_layers = mechanisms, layers or None
        self._attention_layer_size, self._attention_fn = sum(widths), attention_fn or _attend
        self._cell_input_fn = cell_input_fn or (lambda *pair: tf.concat(values=pair, axis=-1))
        self._alignment_history, self._output_attention = alignment_history, output_attention

    def _item_or_tuple(self, items):
        items = tuple(items)
        return items if self._is_multi else items[0]

    @property
    def output_size(self):
        return self._attention_layer_size if self._output_attention else self._cell.output_size

    @property
    def state_size(self):
        sizes = [mechanism.alignments_size for mechanism in self._attention_mechanisms]
        return _AttentionWrapperState(
            self._cell.state_size,
            self._attention_layer_size,
            tf.TensorShape([]),
            self._item_or_tuple(sizes),
            self._item_or_tuple(size if self._alignment_history else () for size in sizes),
            self._item_or_tuple(mechanism.state_size for mechanism in self._attention_mechanisms),
        )

    def zero_state(self, batch_size, dtype):
        def history(first):
            if not self._alignment_history:
                return ()
            return tf.TensorArray(dtype, size=0, dynamic_size=True, element_shape=first.shape)

        mechanisms, cell_state = self._attention_mechanisms, self._initial_cell_state
        alignments = [mechanism.initial_alignments(batch_size, dtype) for mechanism in mechanisms]
        return _AttentionWrapperState(
            self._cell.zero_state(batch_size, dtype) if cell_state is None else cell_state,
            tf.zeros([batch_size, self._attention_layer_size], dtype),
            tf.zeros([], tf.int32),
            self._item_or_tuple(alignments),
            self._item_or_tuple(map(history, alignments)),
            self._item_or_tuple(each.initial_state(batch_size, dtype) for each in mechanisms),
        )

    def call(self, inputs, state):
        def listed(field):
            return field if self._is_multi else [field]

        inputs = self._cell_input_fn(inputs, state.attention)
        output, cell_state = self._cell(inputs, state.cell_state)
        mechanisms, histories = self._attention_mechanisms, listed(state.alignment_history)
        layers = self._attention_layers or [None] * len(mechanisms)
        parts = zip(mechanisms, listed(state.attention_state), layers, strict=True)
        results = [self._attention_fn(each, output, before, layer) for each, before, layer in parts]
        attentions, alignments, states = zip(*results, strict=True)
        if self._alignment_history:
            pairs = zip(histories, alignments, strict=True)
            histories = [history.write(state.time, latest) for history, latest in pairs]
        attention = tf.concat(values=attentions, axis=1)
        fields = map(self._item_or_tuple, (alignments, histories, states))
        state = _AttentionWrapperState(cell_state, attention, state.time + 1, *fields)
        return attention if self._output_attention else output, state
