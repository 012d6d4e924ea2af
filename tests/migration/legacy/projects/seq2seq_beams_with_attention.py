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


s2s = tf.contrib.seq2seq
memory = tf.placeholder_with_default(np.cos(np.arange(24, dtype="float32")).reshape(2, 4, 3), [None, None, 3])
table, rows = tf.get_variable("table", [5, 3]), tf.shape(memory)[0]
results = []
for index, (length, coverage, end) in enumerate([(0.0, 0.0, 1), (0.6, 0.3, 2), (1.0, 0.0, 3), (0.0, 1.0, 4)]):
    with tf.variable_scope("case%d" % index):
        attention = s2s.LuongAttention(4, s2s.tile_batch(memory, 3), s2s.tile_batch(tf.constant([4, 2]), 3))
        stack = tf.nn.rnn_cell.MultiRNNCell([tf.nn.rnn_cell.LSTMCell(4), tf.nn.rnn_cell.GRUCell(4)])
        cell = s2s.AttentionWrapper(stack, attention, 4, alignment_history=True)
        start = cell.zero_state(rows * 3, tf.float32)
        decoder = s2s.BeamSearchDecoder(cell, table, tf.fill([rows], 0), end, start, 3, tf.layers.Dense(5), length, coverage)
        outputs, state, lengths = s2s.dynamic_decode(decoder, maximum_iterations=6)
        results += [outputs.predicted_ids, lengths, state.lengths, state.cell_state.alignment_history]
        results += list(outputs.beam_search_decoder_output)
show(results)
