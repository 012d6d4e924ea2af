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


source = [tf.constant(column) for column in ([1, 4], [2, 0], [3, 3])]
target = [tf.constant(column) for column in ([0, 0], [4, 2], [1, 4])]
weights = [tf.constant([1.0, 0.5])] * 3
vectors = [tf.one_hot(ids, 5) for ids in source]
projection = tf.get_variable("w", [3, 5]), tf.get_variable("b", [5])
lstm = lambda: tf.nn.rnn_cell.BasicLSTMCell(3)
cases = [
    lambda: tf.nn.seq2seq.basic_rnn_seq2seq(vectors, vectors, lstm()),
    lambda: tf.nn.seq2seq.tied_rnn_seq2seq(vectors, vectors, lstm()),
    lambda: tf.nn.seq2seq.embedding_rnn_seq2seq(source, target, lstm(), 5, 5, 2, feed_previous=True),
    lambda: tf.nn.seq2seq.embedding_rnn_seq2seq(source, target, lstm(), 5, 5, 2, projection, tf.constant(True)),
    lambda: tf.nn.seq2seq.embedding_tied_rnn_seq2seq(source, target, lstm(), 5, 2, feed_previous=tf.constant(False)),
    lambda: tf.nn.seq2seq.embedding_attention_seq2seq(source, target, lstm(), 5, 5, 2, 2, projection, True),
    lambda: tf.nn.seq2seq.embedding_attention_seq2seq(source, target, lstm(), 5, 5, 2, initial_state_attention=True),
    lambda: tf.nn.seq2seq.embedding_attention_seq2seq(source, target, lstm(), 5, 5, 2, feed_previous=tf.constant(True)),
]
results = []
for index, case in enumerate(cases):
    with tf.variable_scope("case%d" % index):
        outputs, state = case()
        results += [outputs, state]
model = lambda read, written: tf.nn.seq2seq.embedding_attention_seq2seq(read, written, lstm(), 5, 5, 2)
loss = lambda logits, labels: tf.reduce_sum(tf.square(logits - tf.one_hot(labels, 5)), 1)
results += tf.nn.seq2seq.model_with_buckets(source, target, target, weights, [(1, 2), (3, 3)], model, loss, True)[1]
show(results)
