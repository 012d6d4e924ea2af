"""The RNN cells of TensorFlow 0.12. Each was a recipe, and had other weights in each scope."""

import tensorflow.compat.v1 as tf

from .training import _default_initializer


def _linear(args, output_size, bias, bias_start=0.0, scope=None):
    """Apply one affine map to the concatenation of args."""
    joined = tf.concat(values=tf.nest.flatten(args), axis=1)
    dtype = joined.dtype.base_dtype
    with tf.variable_scope(scope or "Linear"):
        shape = [joined.shape[1], output_size]
        result = tf.matmul(joined, tf.get_variable("Matrix", shape, dtype, _default_initializer()))
        if bias:
            start = tf.constant_initializer(bias_start)
            result += tf.get_variable("Bias", [output_size], dtype, start)
    return result


class _CellType(type):
    """Lets isinstance know a cell from another ported file, which has its own copy of the class."""

    def __instancecheck__(cls, instance):
        return cls.__name__ in (base.__name__ for base in type(instance).__mro__)


class _RNNCell(metaclass=_CellType):
    """A cell as in TensorFlow 0.12: it finds its weights in the scope that it is called in."""

    def zero_state(self, batch_size, dtype):
        def zeros(size):
            return tf.zeros([batch_size, *tf.TensorShape(size).as_list()], dtype)

        return tf.nest.map_structure(zeros, self.state_size)

    def _own_scope(self, scope, initializer=None):
        return tf.variable_scope(scope or type(self).__name__.strip("_"), initializer=initializer)


class _BasicRNNCell(_RNNCell):
    """The plain recurrent cell of TensorFlow 0.12."""

    def __init__(self, num_units, input_size=None, activation=tf.tanh):
        self._num_units, self._activation = num_units, activation

    state_size = output_size = property(lambda self: self._num_units)

    def __call__(self, inputs, state, scope=None):
        with self._own_scope(scope):
            output = self._activation(_linear([inputs, state], self._num_units, True))
        return output, output


class _GRUCell(_BasicRNNCell):
    """The gated recurrent unit of TensorFlow 0.12."""

    def __call__(self, inputs, state, scope=None):
        with self._own_scope(scope):
            with tf.variable_scope("Gates"):
                gates = tf.sigmoid(_linear([inputs, state], 2 * self._num_units, True, 1.0))
                reset, keep = tf.split(gates, num_or_size_splits=2, axis=1)
            with tf.variable_scope("Candidate"):
                fresh = self._activation(_linear([inputs, reset * state], self._num_units, True))
        output = keep * state + (1 - keep) * fresh
        return output, output


class _BasicLSTMCell(_RNNCell):
    """The LSTM cell of TensorFlow 0.12, without peepholes or a projection."""

    def __init__(
        self, num_units, forget_bias=1.0, input_size=None, state_is_tuple=True, activation=tf.tanh
    ):
        self._num_units, self._forget_bias = num_units, forget_bias
        self._state_is_tuple, self._activation = state_is_tuple, activation

    output_size = property(lambda self: self._num_units)

    @property
    def state_size(self):
        sizes = tf.nn.rnn_cell.LSTMStateTuple(self._num_units, self.output_size)
        return sizes if self._state_is_tuple else sum(sizes)

    def __call__(self, inputs, state, scope=None):
        if not self._state_is_tuple:
            state = state[:, : self._num_units], state[:, self._num_units :]
        with self._own_scope(scope, getattr(self, "_initializer", None)):
            state = tf.nn.rnn_cell.LSTMStateTuple(*self._step(inputs, *state))
        return state.h, state if self._state_is_tuple else tf.concat(values=list(state), axis=1)

    def _step(self, inputs, memory, output):
        gates = _linear([inputs, output], 4 * self._num_units, True)
        write, fresh, keep, read = tf.split(gates, num_or_size_splits=4, axis=1)
        memory *= tf.sigmoid(keep + self._forget_bias)
        memory += tf.sigmoid(write) * self._activation(fresh)
        return memory, tf.sigmoid(read) * self._activation(memory)


class _LSTMCell(_BasicLSTMCell):
    """The full LSTM cell of TensorFlow 0.12. Each matrix is kept in one shard."""

    def __init__(
        self,
        num_units,
        input_size=None,
        use_peepholes=False,
        cell_clip=None,
        initializer=None,
        num_proj=None,
        proj_clip=None,
        num_unit_shards=1,
        num_proj_shards=1,
        forget_bias=1.0,
        state_is_tuple=True,
        activation=tf.tanh,
    ):
        super().__init__(num_units, forget_bias, input_size, state_is_tuple, activation)
        self._use_peepholes, self._initializer = use_peepholes, initializer
        self._cell_clip, self._num_proj, self._proj_clip = cell_clip, num_proj, proj_clip

    output_size = property(lambda self: self._num_proj or self._num_units)

    def _step(self, inputs, memory, output):
        units, dtype = self._num_units, inputs.dtype.base_dtype

        def weight(name, *shape):
            return tf.get_variable(name, shape, dtype, _default_initializer())

        def clip(values, limit):
            return values if limit is None else tf.clip_by_value(values, -limit, limit)

        joined = tf.concat(values=[inputs, output], axis=1)
        gates = tf.matmul(joined, weight("W_0", joined.shape[1], 4 * units))
        gates += tf.get_variable("B", [4 * units], dtype, tf.zeros_initializer())
        write, fresh, keep, read = tf.split(gates, num_or_size_splits=4, axis=1)
        if self._use_peepholes:
            keep += weight("W_F_diag", units) * memory
            write += weight("W_I_diag", units) * memory
        memory *= tf.sigmoid(keep + self._forget_bias)
        memory = clip(memory + tf.sigmoid(write) * self._activation(fresh), self._cell_clip)
        if self._use_peepholes:
            read += weight("W_O_diag", units) * memory
        output = tf.sigmoid(read) * self._activation(memory)
        if self._num_proj:
            output = tf.matmul(output, weight("W_P_0", units, self._num_proj))
            output = clip(output, self._proj_clip)
        return memory, output


class _MultiRNNCell(_RNNCell):
    """A stack of cells as in TensorFlow 0.12: each layer has its own weights."""

    def __init__(self, cells, state_is_tuple=True):
        self._cells, self._state_is_tuple = cells, state_is_tuple

    output_size = property(lambda self: self._cells[-1].output_size)

    @property
    def state_size(self):
        sizes = tuple(cell.state_size for cell in self._cells)
        return sizes if self._state_is_tuple else sum(sizes)

    def __call__(self, inputs, state, scope=None):
        if not self._state_is_tuple:
            sizes = [cell.state_size for cell in self._cells]
            state = tf.split(state, num_or_size_splits=sizes, axis=1)
        states = []
        with self._own_scope(scope):
            for index, cell in enumerate(self._cells):
                with tf.variable_scope(f"Cell{index}"):
                    inputs, layer_state = cell(inputs, state[index])
                states.append(layer_state)
        return inputs, tuple(states) if self._state_is_tuple else tf.concat(values=states, axis=1)


class _CellWrapper(_RNNCell):
    """A cell around another, whose sizes it has."""

    state_size = property(lambda self: self._cell.state_size)
    output_size = property(lambda self: self._cell.output_size)


class _DropoutWrapper(_CellWrapper):
    """Drop some of a cell's inputs and outputs, as in TensorFlow 0.12."""

    def __init__(self, cell, input_keep_prob=1.0, output_keep_prob=1.0, seed=None):
        self._cell, self._seed = cell, seed
        self._input_keep_prob, self._output_keep_prob = input_keep_prob, output_keep_prob

    def __call__(self, inputs, state, scope=None):
        inputs = tf.nn.dropout(inputs, rate=1.0 - self._input_keep_prob, seed=self._seed)
        output, state = self._cell(inputs, state, scope)
        return tf.nn.dropout(output, rate=1.0 - self._output_keep_prob, seed=self._seed), state


class _InputProjectionWrapper(_CellWrapper):
    """Pass each input of a cell through one affine map, as in TensorFlow 0.12."""

    def __init__(self, cell, num_proj, input_size=None):
        self._cell, self._num_proj = cell, num_proj

    def __call__(self, inputs, state, scope=None):
        with self._own_scope(scope):
            inputs = _linear(inputs, self._num_proj, True)
        return self._cell(inputs, state)


class _OutputProjectionWrapper(_CellWrapper):
    """Pass each output of a cell through one affine map, as in TensorFlow 0.12."""

    def __init__(self, cell, output_size):
        self._cell, self._output_size = cell, output_size

    output_size = property(lambda self: self._output_size)

    def __call__(self, inputs, state, scope=None):
        output, state = self._cell(inputs, state)
        with self._own_scope(scope):
            return _linear(output, self._output_size, True), state


class _EmbeddingWrapper(_CellWrapper):
    """Look each input of a cell up in a table, as in TensorFlow 0.12."""

    def __init__(self, cell, embedding_classes, embedding_size, initializer=None):
        self._cell, self._initializer = cell, initializer
        self._shape = [embedding_classes, embedding_size]

    def __call__(self, inputs, state, scope=None):
        with self._own_scope(scope, self._initializer) as own:
            start = own.initializer or tf.random_uniform_initializer(-(3**0.5), 3**0.5)
            dtype = tf.nest.flatten(state)[0].dtype
            table = tf.get_variable("embedding", self._shape, dtype, start)
        return self._cell(tf.gather(table, tf.reshape(inputs, [-1])), state)
