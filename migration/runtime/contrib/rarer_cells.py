"""The less common cells of ``tf.contrib.rnn``, and its stacks of two-way layers."""

import tensorflow.compat.v1 as tf

from .cells import _affine


class _Affine:
    """An affine map whose weights are made at once, as by contrib.rnn's _Linear."""

    def __init__(
        self, args, output_size, build_bias, bias_initializer=None, kernel_initializer=None
    ):
        parts = tf.nest.flatten(args)
        shape, dtype = [sum(int(part.shape[1]) for part in parts), output_size], parts[0].dtype
        self._weights = tf.get_variable("kernel", shape, dtype, kernel_initializer)
        start = bias_initializer or tf.zeros_initializer()
        self._biases = tf.get_variable("bias", shape[1:], dtype, start) if build_bias else 0

    def __call__(self, args):
        joined = tf.concat(values=tf.nest.flatten(args), axis=1)
        return tf.matmul(joined, self._weights) + self._biases


class _InputProjection(tf.nn.rnn_cell.RNNCell):
    """Pass each input of a cell through one affine map."""

    def __init__(self, cell, num_proj, activation=None, input_size=None, reuse=None):
        super().__init__(_reuse=reuse, name="input_projection_wrapper")
        self._cell, self._size, self._activation = cell, num_proj, activation or tf.identity

    state_size = property(lambda self: self._cell.state_size)
    output_size = property(lambda self: self._cell.output_size)

    def zero_state(self, batch_size, dtype):
        return self._cell.zero_state(batch_size, dtype)

    def call(self, inputs, state):
        return self._cell(self._activation(_affine(inputs, self._size, True)), state)


class _LayerNormBasicLSTMCell(tf.nn.rnn_cell.RNNCell):
    """An LSTM that normalizes its gates and its memory, and drops part of what it would write."""

    def __init__(
        self,
        num_units,
        forget_bias=1.0,
        input_size=None,
        activation=tf.tanh,
        layer_norm=True,
        norm_gain=1.0,
        norm_shift=0.0,
        dropout_keep_prob=1.0,
        dropout_prob_seed=None,
        reuse=None,
    ):
        super().__init__(_reuse=reuse, name="layer_norm_basic_lstm_cell")
        self._num_units, self._forget_bias, self._activation = num_units, forget_bias, activation
        self._starts = {"gamma": norm_gain, "beta": norm_shift} if layer_norm else {}
        self._keep_prob, self._seed = dropout_keep_prob, dropout_prob_seed

    state_size = property(lambda self: tf.nn.rnn_cell.LSTMStateTuple(*[self._num_units] * 2))
    output_size = property(lambda self: self._num_units)

    def _normalized(self, x, part):
        if not self._starts:
            return x
        gain, shift = (
            tf.get_variable(f"{part}/{name}", x.shape[1:], x.dtype, tf.constant_initializer(start))
            for name, start in self._starts.items()
        )
        mean, variance = tf.nn.moments(x, [1], keepdims=True)
        return tf.nn.batch_normalization(x, mean, variance, shift, gain, 1e-12)

    def call(self, inputs, state):
        joined, size = tf.concat(values=[inputs, state[1]], axis=1), 4 * self._num_units
        gates = tf.matmul(joined, tf.get_variable("kernel", [joined.shape[1], size], joined.dtype))
        if not self._starts:
            gates += tf.get_variable("bias", [size], joined.dtype)
        parts = tf.split(value=gates, num_or_size_splits=4, axis=1)
        names = "input", "transform", "forget", "output"
        write, news, keep, read = map(self._normalized, parts, names)
        news = tf.nn.dropout(self._activation(news), rate=1 - self._keep_prob, seed=self._seed)
        memory = state[0] * tf.sigmoid(keep + self._forget_bias) + news * tf.sigmoid(write)
        memory = self._normalized(memory, "state")
        output = self._activation(memory) * tf.sigmoid(read)
        return output, tf.nn.rnn_cell.LSTMStateTuple(memory, output)


class _AttentionCellWrapper(tf.nn.rnn_cell.RNNCell):
    """Let a cell attend to a window of its own last outputs."""

    def __init__(
        self,
        cell,
        attn_length,
        attn_size=None,
        attn_vec_size=None,
        input_size=None,
        state_is_tuple=True,
        reuse=None,
    ):
        super().__init__(_reuse=reuse, name="attention_cell_wrapper")
        self._cell, self._length, self._size = cell, attn_length, attn_size or cell.output_size
        self._key_size, self._input_size = attn_vec_size or self._size, input_size
        self._parts = cell.state_size, self._size, self._size * attn_length
        self._is_tuple = state_is_tuple

    state_size = property(lambda self: self._parts if self._is_tuple else sum(self._parts))
    output_size = property(lambda self: self._size)

    def _context(self, query, window):
        keys = tf.get_variable("attn_w", [1, 1, self._size, self._key_size])
        weights = tf.get_variable("attn_v", [self._key_size])
        mixed = tf.tensordot(window, keys[0, 0], 1) + _affine(query, self._key_size, True)[:, None]
        shares = tf.nn.softmax(tf.reduce_sum(weights * tf.tanh(mixed), axis=2))
        return tf.reduce_sum(shares[:, :, None] * window, axis=1)

    def call(self, inputs, state):
        if not self._is_tuple:
            state = tf.split(value=state, num_or_size_splits=self._parts, axis=1)
        inner, context, past = state
        inputs = _affine([inputs, context], self._input_size or inputs.shape[1], True)
        output, inner = self._cell(inputs, inner)
        with tf.variable_scope("attention"):
            context = self._context(inner, tf.reshape(past, [-1, self._length, self._size]))
        with tf.variable_scope("attn_output_projection"):
            output = _affine([output, context], self._size, True)
        state = inner, context, tf.concat(values=[past[:, self._size :], output], axis=1)
        return output, state if self._is_tuple else tf.concat(values=list(state), axis=1)


class _ConvLSTMCell(tf.nn.rnn_cell.RNNCell):
    """An LSTM whose gates are convolutions."""

    def __init__(
        self,
        conv_ndims,
        input_shape,
        output_channels,
        kernel_shape,
        use_bias=True,
        skip_connection=False,
        forget_bias=1.0,
        initializers=None,
        name="conv_lstm_cell",
    ):
        super().__init__(name=name)
        self._window, self._use_bias, self._forget_bias = list(kernel_shape), use_bias, forget_bias
        self._channels, self._skips = output_channels, skip_connection
        *area, depth = input_shape
        self._memory_shape = tf.TensorShape([*area, output_channels])
        self._result_shape = tf.TensorShape([*area, output_channels + depth * skip_connection])

    state_size = property(lambda self: tf.nn.rnn_cell.LSTMStateTuple(*[self._memory_shape] * 2))
    output_size = property(lambda self: self._result_shape)

    def call(self, inputs, state):
        joined, size = tf.concat(values=[inputs, state[1]], axis=-1), 4 * self._channels
        kernel = tf.get_variable("kernel", [*self._window, joined.shape[-1], size], joined.dtype)
        gates = tf.nn.convolution(joined, kernel, "SAME")
        if self._use_bias:
            gates += tf.get_variable("biases", [size], joined.dtype, tf.zeros_initializer())
        write, news, keep, read = tf.split(value=gates, num_or_size_splits=4, axis=-1)
        memory = state[0] * tf.sigmoid(keep + self._forget_bias) + tf.tanh(news) * tf.sigmoid(write)
        output = tf.tanh(memory) * tf.sigmoid(read)
        output = tf.concat(values=[output, inputs], axis=-1) if self._skips else output
        return output, tf.nn.rnn_cell.LSTMStateTuple(memory, output)


def _two_way_layers(layer, cells, inputs, starts, scope):
    """Run pairs of cells one above the other, and return the top's outputs and all last states."""
    starts = [start or [None] * len(cells[0]) for start in starts]
    ends = []
    with tf.variable_scope(scope or "stack_bidirectional_rnn"):
        for depth, (forward, backward, *start) in enumerate(zip(*cells, *starts, strict=True)):
            with tf.variable_scope(f"cell_{depth}"):
                inputs, *end = layer(forward, backward, inputs, *start)
            ends.append(end)
    return inputs, *zip(*ends, strict=True)


def _stack_bidirectional_rnn(
    cells_fw,
    cells_bw,
    inputs,
    initial_states_fw=None,
    initial_states_bw=None,
    dtype=None,
    sequence_length=None,
    scope=None,
):
    """Stack two-way layers over a list of steps."""

    def layer(*arguments):
        scope = tf.get_variable_scope()
        return tf.nn.static_bidirectional_rnn(*arguments, dtype, sequence_length, scope)

    starts = initial_states_fw, initial_states_bw
    return _two_way_layers(layer, (cells_fw, cells_bw), inputs, starts, scope)


def _stack_bidirectional_dynamic_rnn(
    cells_fw,
    cells_bw,
    inputs,
    initial_states_fw=None,
    initial_states_bw=None,
    dtype=None,
    sequence_length=None,
    parallel_iterations=None,
    time_major=False,
    scope=None,
    swap_memory=False,
):
    """Stack two-way layers over a tensor of steps."""

    def layer(forward, backward, steps, *start):
        settings = dtype, parallel_iterations, swap_memory, time_major
        outputs, ends = tf.nn.bidirectional_dynamic_rnn(
            forward, backward, steps, sequence_length, *start, *settings
        )
        return tf.concat(values=outputs, axis=2), *ends

    starts = initial_states_fw, initial_states_bw
    return _two_way_layers(layer, (cells_fw, cells_bw), inputs, starts, scope)
