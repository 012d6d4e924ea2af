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
table = tf.get_variable("table", [5, 3])
frames = tf.constant(np.sin(np.arange(24.0)).reshape(2, 4, 3), tf.float32)
start = tf.constant([[0.5, -1.0, 2.0], [1.0, 0.0, -0.5]])
sharp = lambda: tf.layers.Dense(5, lambda logits: 1e4 * logits)
cases = [
    (s2s.GreedyEmbeddingHelper(table, [0, 2], 1), tf.layers.Dense(5)),
    (s2s.SampleEmbeddingHelper(table, [0, 2], 4, softmax_temperature=1e-5), tf.layers.Dense(5)),
    (s2s.TrainingHelper(tf.transpose(frames, [1, 0, 2]), [4, 0], time_major=True), None),
    (s2s.ScheduledEmbeddingTrainingHelper(frames, [4, 2], table, 0.0), tf.layers.Dense(5)),
    (s2s.ScheduledEmbeddingTrainingHelper(frames, [4, 2], table, 1.0), sharp()),
    (s2s.ScheduledOutputTrainingHelper(frames, [4, 2], 0.0), None),
    (s2s.ScheduledOutputTrainingHelper(frames, [4, 2], 1.0, auxiliary_inputs=frames[:, :, :1]), None),
    (s2s.InferenceHelper(tf.tanh, [3], tf.float32, start, lambda x: x[:, 0] > 0.3), None),
    (
        s2s.CustomHelper(
            lambda: (tf.constant([False, False]), start),
            lambda time, outputs, state: tf.fill([2], time),
            lambda time, outputs, state, sample_ids: (sample_ids >= [1, 2], -outputs, state),
        ),
        None,
    ),
]
results = []
for index, (helper, layer) in enumerate(cases):
    cell = tf.nn.rnn_cell.GRUCell(3)
    decoder = s2s.BasicDecoder(cell, helper, start, layer)
    outputs, state, lengths = s2s.dynamic_decode(decoder, index % 2 == 1, index % 3 == 0, 6)
    scale = 1e4 if index == 4 else 1.0  # sharp() also magnifies rounding, which differs between CPUs
    results += [tf.tanh(outputs.rnn_output / scale), outputs.sample_id, state, lengths]
weights = tf.constant([[1.0, 0.5, 0.0, 2.0], [1.0, 1.0, 0.0, 0.0]])
for flags in ([1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 0], [0, 0, 1, 1], [0, 0, 1, 0], [0, 0, 0, 1]):
    a, b, c, d = map(bool, flags)
    results.append(s2s.sequence_loss(frames, tf.constant([[0, 1, 2, 0], [2, 2, 1, 0]]), weights, a, b, c, d))
show(results)
