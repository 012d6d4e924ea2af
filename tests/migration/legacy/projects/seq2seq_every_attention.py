import json
import zlib

import numpy as np
import tensorflow as tf


def show(results):
    """Print results under weights that depend on their names, and the names' checksums."""
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        names = sorted(zlib.crc32(weight.op.name.encode()) % 997 for weight in tf.trainable_variables())
        for weight in tf.trainable_variables():
            shape = weight.get_shape().as_list()
            steps = np.arange(int(np.prod(shape))) ** 2 * 0.37 + zlib.crc32(weight.op.name.encode()) % 997
            sess.run(weight.assign(0.9 * np.sin(steps).reshape(shape)))
        values = [np.clip(np.asarray(value, float), -1e9, 1e9) for value in sess.run(results)]
    print(json.dumps([names] + [value.tolist() for value in values]))


from tensorflow.contrib.seq2seq.python.ops import attention_wrapper

s2s = tf.contrib.seq2seq
memory = tf.placeholder_with_default(np.cos(np.arange(24, dtype="float32")).reshape(2, 4, 3), [None, None, 3])
frames = tf.constant(np.sin(np.arange(12.0)).reshape(2, 3, 2), tf.float32)
rows, lengths = tf.shape(memory)[0], [4, 2]


class Sharper(attention_wrapper.BahdanauAttention):
    def __call__(self, query, state):
        with tf.variable_scope(None, "sharper", [query]):
            score = tf.reduce_sum(self.keys * self.query_layer(query)[:, None], 2)
        alignments = self._probability_fn(3.0 * score, state)
        return alignments, alignments


class Stacked(s2s.AttentionWrapper):
    pass


cases = [
    lambda: (s2s.LuongAttention(4, memory, lengths, scale=True), {"attention_layer_size": 3}),
    lambda: (s2s.LuongAttention(4, memory, probability_fn=s2s.hardmax), {}),
    lambda: (s2s.BahdanauAttention(5, memory, lengths), {"attention_layer": tf.layers.Dense(2, tf.tanh)}),
    lambda: (s2s.BahdanauMonotonicAttention(5, memory, lengths, True, score_bias_init=-1.0), {}),
    lambda: (s2s.LuongMonotonicAttention(4, memory, lengths, True, mode="recursive"), {}),
    lambda: (s2s.LuongMonotonicAttention(4, memory, mode="hard"), {"cell_input_fn": lambda x, a: x}),
    lambda: (Sharper(3, memory, lengths), {"name": "named"}),
    lambda: ([s2s.LuongAttention(4, memory), s2s.BahdanauAttention(2, memory)], {"attention_layer_size": [2, 3]}),
]
results = []
for index, case in enumerate(cases):
    with tf.variable_scope("case%d" % index):
        mechanism, options = case()
        cell = (Stacked if index % 2 else s2s.AttentionWrapper)(tf.nn.rnn_cell.LSTMCell(4), mechanism, **options)
        decoder = s2s.BasicDecoder(cell, s2s.TrainingHelper(frames, [3, 2]), cell.zero_state(rows, tf.float32))
        outputs, state, _ = s2s.dynamic_decode(decoder, impute_finished=index < 4)
        results += [outputs.rnn_output, state.alignments, state.cell_state.c]
        results += tf.gradients(tf.square(outputs.rnn_output), memory)
with tf.variable_scope("plain"):
    cell = s2s.AttentionWrapper(tf.nn.rnn_cell.GRUCell(4), s2s.LuongAttention(4, memory), 3)
    results.append(tf.nn.dynamic_rnn(cell, frames, dtype=tf.float32)[0])
show(results)
