import json

import tensorflow as tf

x = tf.reshape(tf.linspace(-1.0, 1.0, 12), [2, 3, 2])
with tf.variable_scope("model", initializer=tf.constant_initializer(0.2)):
    cell = tf.contrib.rnn.OutputProjectionWrapper(tf.contrib.rnn.BasicRNNCell(4), output_size=1)
    outputs, _ = tf.nn.static_rnn(cell, tf.unstack(x, axis=1), dtype=tf.float32)
step = tf.contrib.layers.optimize_loss(
    tf.reduce_sum(tf.square(tf.stack(outputs) - 1)), tf.train.get_or_create_global_step(), 0.1, "SGD",
    clip_gradients=1.0)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(3):
        sess.run(step)
    print(json.dumps(sess.run(tf.stack(outputs)).tolist()))
