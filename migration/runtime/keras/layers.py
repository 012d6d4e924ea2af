"""A layer that standalone Keras kept from Keras 1, and ``tf_keras`` lacks."""

import tensorflow as tf


class _Recurrent(tf.keras.layers.Layer):
    """The base of a recurrent layer that defines step(), and has units and a list of states."""

    def __init__(
        self,
        return_sequences=False,
        return_state=False,
        go_backwards=False,
        stateful=False,
        unroll=False,
        implementation=0,
        **kwargs,
    ):
        super().__init__(**kwargs)
        self.return_sequences, self.return_state = return_sequences, return_state
        self.go_backwards, self.stateful, self.unroll = go_backwards, stateful, unroll
        self.implementation, self.supports_masking = implementation, True
        self.dropout = self.recurrent_dropout = 0
        self.input_spec, self.state_spec = [tf.keras.layers.InputSpec(ndim=3)], None

    def __call__(self, inputs, *args, **kwargs):
        if isinstance(inputs, list | tuple) and len(inputs) > len(tf.nest.flatten(self.input_spec)):
            inputs, kwargs["initial_state"] = inputs[0], list(inputs[1:])
        return super().__call__(inputs, *args, **kwargs)

    def get_constants(self, inputs, training=None):
        return []

    def preprocess_input(self, inputs, training=None):
        return inputs

    def get_initial_state(self, inputs):
        return [tf.zeros([tf.shape(inputs)[0], self.units], inputs.dtype) for _ in self.states]

    def compute_mask(self, inputs, mask=None):
        mask = tf.nest.flatten(mask)[0] if self.return_sequences else None
        return [mask, *[None] * len(self.states)] if self.return_state else mask

    def call(self, inputs, mask=None, training=None, initial_state=None):
        inputs, *given = tf.nest.flatten(inputs)
        given = given or initial_state or (self.states if self.stateful else None)
        last, outputs, states = tf.keras.backend.rnn(
            lambda step, states: self.step(step, list(states)),
            self.preprocess_input(inputs, training=None),
            list(given or self.get_initial_state(inputs)),
            self.go_backwards,
            tf.nest.flatten(mask)[0],
            self.get_constants(inputs, training=None),
            self.unroll,
            tf.keras.backend.int_shape(inputs)[1],
        )
        if self.stateful:
            self.add_update(list(map(tf.keras.backend.update, self.states, states)))
        output = outputs if self.return_sequences else last
        return [output, *states] if self.return_state else output

    def reset_states(self, states=None):
        shape, backend = (self.input_spec[0].shape[0], self.units), tf.keras.backend
        if self.states[0] is None:
            self.states = [tf.Variable(tf.zeros(shape), trainable=False) for _ in self.states]
            for state in self.states:
                backend.track_variable(state)
            return
        zeros = [backend.eval(tf.zeros(shape))] * len(self.states)
        values = zeros if states is None else tf.nest.flatten(states)
        backend.batch_set_value(list(zip(self.states, values, strict=True)))

    def get_config(self):
        names = "return_sequences return_state go_backwards stateful unroll implementation"
        return {**super().get_config(), **{name: getattr(self, name) for name in names.split()}}
