"""Source of the small functions that are written into a ported file, as nothing has them today.

``tf`` stands for ``tf.compat.v1``, and is replaced by the file's own name for it.
"""

import re
from collections.abc import Iterable

# tf.summary.scalar and its kin prefix a tag with the name scope, and number it if it is taken.
_SUMMARY = '''
def _{kind}_summary({parameters}, collections=None, name=None):
    """Record a summary under exactly this tag, which tf.summary.{kind} would alter."""
    summary = tf.raw_ops.{op}({arguments}, name=name)
    tf.add_to_collections([tf.GraphKeys.SUMMARIES] if collections is None else collections, summary)
    return summary
'''


def _summary(kind: str, op: str, *parameters: str) -> str:
    names = [parameter.partition("=")[0] for parameter in parameters]
    arguments = ", ".join(f"{name}={name}" for name in names)
    return _SUMMARY.format(kind=kind, op=op, parameters=", ".join(parameters), arguments=arguments)


_SOURCES = {
    "scalar_summary": _summary("scalar", "ScalarSummary", "tags", "values"),
    "histogram_summary": _summary("histogram", "HistogramSummary", "tag", "values"),
    "image_summary": _summary("image", "ImageSummary", "tag", "tensor", "max_images=3"),
    "audio_summary": _summary(
        "audio", "AudioSummaryV2", "tag", "tensor", "sample_rate", "max_outputs=3"
    ),
    "mend_tf_slim": '''
def _mend_tf_slim():
    """Put back the private names that tf_slim 1.1 uses and TensorFlow has moved."""
    import sys

    from tensorflow.python.framework import ops
    from tensorflow.python.ops import array_ops, control_flow_ops, variable_scope
    from tf_keras.src import legacy_tf_layers

    sys.modules.setdefault("tf_keras.legacy_tf_layers", legacy_tf_layers)
    vars(variable_scope).setdefault("variable", tf.Variable)
    for module, names in [(ops, "Tensor IndexedSlices"), (array_ops, "stack unstack"),
                          (control_flow_ops, "Assert case cond while_loop")]:
        for name in names.split():
            vars(module).setdefault(name, getattr(tf, name))
''',
    "unshared": '''
def _unshared(cells):
    """Copy RNN cells, so that each gets its own weights as it did in TensorFlow 0.12."""
    import copy

    if isinstance(cells, (list, tuple)):
        return [_unshared(cell) for cell in cells]
    graph = tf.get_default_graph()
    shared = [tensor for op in graph.get_operations() for tensor in op.outputs]
    shared += [graph] + tf.global_variables() + tf.local_variables()
    return copy.deepcopy(cells, {id(item): item for item in shared})
''',
    "linear": '''
def _linear(args, output_size, bias, bias_start=0.0, scope=None):
    """Apply one affine map to the concatenation of args."""
    joined = tf.concat(values=tf.nest.flatten(args), axis=1)
    dtype = joined.dtype.base_dtype
    with tf.variable_scope(scope or "Linear"):
        matrix = tf.get_variable("Matrix", [joined.shape[1], output_size], dtype)
        result = tf.matmul(joined, matrix)
        if bias:
            start = tf.constant_initializer(bias_start)
            result += tf.get_variable("Bias", [output_size], dtype, start)
    return result
''',
    "OutputProjectionWrapper": '''
class _OutputProjectionWrapper(tf.nn.rnn_cell.RNNCell):
    """Pass each output of a cell through one affine map."""

    def __init__(self, cell, output_size, activation=None, reuse=None):
        super().__init__(_reuse=reuse)
        self._cell, self._size, self._activation = cell, output_size, activation or tf.identity

    state_size = property(lambda self: self._cell.state_size)
    output_size = property(lambda self: self._size)

    def zero_state(self, batch_size, dtype):
        return self._cell.zero_state(batch_size, dtype)

    def call(self, inputs, state):
        output, state = self._cell(inputs, state)
        return self._activation(_linear(output, self._size, True)), state
''',
    "sequence_loss_by_example": '''
def _sequence_loss_by_example(logits, targets, weights, average_across_timesteps=True,
                              softmax_loss_function=None, name=None):
    """Return each example's weighted cross-entropy over a list of time steps."""
    losses = []
    for step_logits, labels, weight in zip(logits, targets, weights, strict=True):
        if softmax_loss_function is None:
            labels = tf.reshape(labels, [-1])
        loss = softmax_loss_function or tf.nn.sparse_softmax_cross_entropy_with_logits
        losses.append(loss(labels=labels, logits=step_logits) * weight)
    total = tf.add_n(losses, name=name)
    return total / (tf.add_n(list(weights)) + 1e-12) if average_across_timesteps else total
''',
    "legacy_sequence_loss": '''
def _legacy_sequence_loss(logits, targets, weights, average_across_timesteps=True,
                          average_across_batch=True, softmax_loss_function=None, name=None):
    """Return the weighted cross-entropy of a batch over a list of time steps."""
    losses = _sequence_loss_by_example(logits, targets, weights, average_across_timesteps,
                                       softmax_loss_function)
    return (tf.reduce_mean if average_across_batch else tf.reduce_sum)(losses, name=name)
''',
    "sequence_loss": '''
def _sequence_loss(logits, targets, weights, average_across_timesteps=True,
                   average_across_batch=True, softmax_loss_function=None, name=None):
    """Return the weighted cross-entropy of logits shaped [batch, time, classes]."""
    loss = softmax_loss_function or tf.nn.sparse_softmax_cross_entropy_with_logits
    rows = tf.reshape(logits, [-1, tf.shape(logits)[2]])
    losses = loss(labels=tf.reshape(targets, [-1]), logits=rows)
    losses = tf.reshape(losses, tf.shape(weights)) * weights
    axes = [0] * bool(average_across_batch) + [1] * bool(average_across_timesteps)
    if axes:
        losses = tf.reduce_sum(losses, axes) / (tf.reduce_sum(weights, axes) + 1e-12)
    return tf.identity(losses, name=name)
''',
    "rnn_decoder": '''
def _rnn_decoder(decoder_inputs, initial_state, cell, loop_function=None, scope=None):
    """Unroll cell over a list of inputs, or over loop_function of its own last output."""
    outputs, state = [], initial_state
    with tf.variable_scope(scope or "rnn_decoder") as decoder_scope:
        for step, step_input in enumerate(decoder_inputs):
            if step and loop_function:
                with tf.variable_scope("loop_function", reuse=True):
                    step_input = loop_function(outputs[-1], step)
            if step:
                decoder_scope.reuse_variables()
            output, state = cell(step_input, state)
            outputs.append(output)
    return outputs, state
''',
    "basic_rnn_seq2seq": '''
def _basic_rnn_seq2seq(encoder_inputs, decoder_inputs, cell, dtype="float32", scope=None):
    """Encode with a copy of cell, and decode with cell from the encoder's last state."""
    with tf.variable_scope(scope or "basic_rnn_seq2seq"):
        _, state = tf.nn.static_rnn(_unshared(cell), encoder_inputs, dtype=dtype)
        return _rnn_decoder(decoder_inputs, state, cell)
''',
}


def definitions(names: Iterable[str], compat: str) -> list[str]:
    """Return the source of these functions and of those that they call."""
    wanted = set(names)
    for name in reversed(_SOURCES):  # a function calls only those above it
        if name in wanted:
            wanted.update(
                other for other in _SOURCES if re.search(rf"\b_{other}\(", _SOURCES[name])
            )
    sources = (source for name, source in _SOURCES.items() if name in wanted)
    return [re.sub(r"\btf(?=[.,])", compat, source) for source in sources]
