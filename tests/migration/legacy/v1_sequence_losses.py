import json

import tensorflow as tf
from tensorflow.contrib import legacy_seq2seq, rnn

x = tf.reshape(tf.linspace(-1.0, 1.0, 12), [2, 3, 2])
labels, weights = tf.constant([[0, 1, 1], [1, 0, 0]]), tf.constant([[1.0, 2.0, 0.0], [1.0, 1.0, 1.0]])
with tf.variable_scope("model", initializer=tf.constant_initializer(0.2)):
    outputs, _ = rnn.static_rnn(rnn.MultiRNNCell([rnn.GRUCell(2)] * 2), tf.unstack(x, axis=1), dtype=tf.float32)
logits = tf.contrib.layers.batch_norm(tf.stack(outputs, 1) + x * x * [1.0, -2.0], is_training=True)
by_step = tf.contrib.seq2seq.sequence_loss(logits, labels, weights, average_across_timesteps=False)
whole = tf.contrib.seq2seq.sequence_loss(logits, labels, weights)
by_example = legacy_seq2seq.sequence_loss_by_example(*[tf.unstack(t, axis=1) for t in (logits, labels, weights)])
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    print(json.dumps(sess.run(tf.concat([by_step, [whole], by_example], 0)).tolist()))
