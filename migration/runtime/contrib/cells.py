"""The cells of ``tf.contrib.rnn`` that did not move to ``tf.nn.rnn_cell``."""

import tensorflow.compat.v1 as tf


def _affine(args, output_size, bias, bias_initializer=None, kernel_initializer=None):
    """Apply one affine map to the concatenation of args, as contrib.rnn's _linear did."""
    joined = tf.concat(values=tf.nest.flatten(args), axis=1)
    dtype = joined.dtype.base_dtype
    kernel = tf.get_variable("kernel", [joined.shape[1], output_size], dtype, kernel_initializer)
    result = tf.matmul(joined, kernel)
    if bias:
        start = bias_initializer or tf.zeros_initializer()
        result += tf.get_variable("bias", [output_size], dtype, start)
    return result


class _OutputProjection(tf.nn.rnn_cell.RNNCell):
    """Pass each output of a cell through one affine map."""

    def __init__(self, cell, output_size, activation=None, reuse=None):
        super().__init__(_reuse=reuse, name="output_projection_wrapper")
        self._cell, self._size, self._activation = cell, output_size, activation or tf.identity

    state_size = property(lambda self: self._cell.state_size)
    output_size = property(lambda self: self._size)

    def zero_state(self, batch_size, dtype):
        return self._cell.zero_state(batch_size, dtype)

    def call(self, inputs, state):
        output, state = self._cell(inputs, state)
        return self._activation(_affine(output, self._size, True)), state


class _InputEmbedding(tf.nn.rnn_cell.RNNCell):
    """Look each input of a cell up in a table."""

    def __init__(self, cell, embedding_classes, embedding_size, initializer=None, reuse=None):
        super().__init__(_reuse=reuse, name="embedding_wrapper")
        self._cell, self._initializer = cell, initializer
        self._table_shape = embedding_classes, embedding_size

    state_size = property(lambda self: self._cell.state_size)
    output_size = property(lambda self: self._cell.output_size)

    def zero_state(self, batch_size, dtype):
        return self._cell.zero_state(batch_size, dtype)

    def call(self, inputs, state):
        start = self._initializer or tf.get_variable_scope().initializer
        start = start or tf.random_uniform_initializer(-(3**0.5), 3**0.5)
        dtype = tf.nest.flatten(state)[0].dtype
        table = tf.get_variable("embedding", self._table_shape, dtype, start)
        return self._cell(tf.gather(table, tf.reshape(inputs, [-1])), state)


class _LSTMBlockCell(tf.nn.rnn_cell.LSTMCell):
    """The core cell, which has the weights and the numbers of contrib's LSTMBlockCell."""

    def __init__(
        self,
        num_units,
        forget_bias=1.0,
        cell_clip=None,
        use_peephole=False,
        dtype=None,
        reuse=None,
        name="lstm_cell",
    ):
        settings = {"forget_bias": forget_bias, "reuse": reuse, "name": name, "dtype": dtype}
        super().__init__(num_units, use_peephole, cell_clip, **settings)


class _LSTMBlockFusedCell(tf.layers.Layer):
    """An LSTM over a whole time-major sequence, in one operation."""

    def __init__(
        self,
        num_units,
        forget_bias=1.0,
        cell_clip=None,
        use_peephole=False,
        reuse=None,
        dtype=None,
        name="lstm_fused_cell",
    ):
        super().__init__(_reuse=reuse, name=name, dtype=dtype)
        self.num_units, self._forget_bias = num_units, forget_bias
        self._cell_clip, self._use_peephole = -1 if cell_clip is None else cell_clip, use_peephole

    def build(self, input_shape):
        units, depth = self.num_units, int(tf.nest.flatten(input_shape)[0][-1])
        self._kernel = self.add_weight("kernel", [depth + units, 4 * units])
        self._bias = self.add_weight("bias", [4 * units], initializer=tf.zeros_initializer())
        gates = "ifo" if self._use_peephole else ""
        self._peepholes = [self.add_weight(f"w_{gate}_diag", [units]) for gate in gates]
        self.built = True

    def call(self, inputs, initial_state=None, dtype=None, sequence_length=None):
        steps = tf.stack(inputs) if isinstance(inputs, list) else inputs
        length, batch_size = tf.shape(steps)[0], tf.shape(steps)[1]
        zeros = tf.zeros([batch_size, self.num_units], steps.dtype)
        start = initial_state or (zeros, zeros)
        write, keep, read = self._peepholes or [tf.zeros([self.num_units], steps.dtype)] * 3
        block = tf.raw_ops.BlockLSTM(
            seq_len_max=tf.cast(length, tf.int64),
            x=steps,
            cs_prev=start[0],
            h_prev=start[1],
            w=self._kernel,
            wci=write,
            wcf=keep,
            wco=read,
            b=self._bias,
            forget_bias=self._forget_bias,
            cell_clip=self._cell_clip,
            use_peephole=self._use_peephole,
        )
        lengths = tf.fill([batch_size], length) if sequence_length is None else sequence_length
        ends = tf.stack([tf.cast(lengths, tf.int32), tf.range(batch_size)], axis=1)
        state = [
            tf.gather_nd(tf.concat(values=[first[None], later], axis=0), ends)
            for first, later in zip(start, (block.cs, block.h), strict=True)
        ]
        outputs = block.h * tf.transpose(tf.sequence_mask(lengths, length, steps.dtype))[:, :, None]
        outputs.set_shape(block.h.shape)
        outputs = tf.unstack(outputs) if isinstance(inputs, list) else outputs
        return outputs, tf.nn.rnn_cell.LSTMStateTuple(*state)


class _TimeReversedFusedRNN:
    """A fused cell that reads each sequence from its end."""

    def __init__(self, cell):
        self._cell = cell

    def __call__(self, inputs, initial_state=None, dtype=None, sequence_length=None, scope=None):
        def reverse(steps):
            if isinstance(steps, list):
                return tf.unstack(reverse(tf.stack(steps)))
            if sequence_length is None:
                return steps[::-1]
            return tf.reverse_sequence(steps, sequence_length, seq_axis=0, batch_axis=1)

        outputs, state = self._cell(
            reverse(inputs),
            initial_state=initial_state,
            dtype=dtype,
            sequence_length=sequence_length,
            scope=scope,
        )
        return reverse(outputs), state
