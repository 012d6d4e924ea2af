import json

import tensorflow as tf

steps = [tf.constant([[0.1, -0.4], [0.7, 0.2]]) * i for i in (1, 2, 3)]
with tf.variable_scope("model", initializer=tf.constant_initializer(0.3)):
    cell = tf.nn.rnn_cell.GRUCell(2)
    outputs, _, _ = tf.nn.bidirectional_rnn(cell, cell, steps, dtype=tf.float32)
    decoded, _ = tf.nn.seq2seq.basic_rnn_seq2seq(steps, steps, tf.nn.rnn_cell.BasicRNNCell(4))
loss = tf.reduce_sum(outputs[0] * [1.0, 2.0, 3.0, 4.0]) + tf.reduce_sum(decoded[-1])
step = tf.train.RMSPropOptimizer(0.05).minimize(loss)
with tf.Session() as sess:
    sess.run(tf.initialize_all_variables())
    for _ in range(3):
        sess.run(step)
    print(json.dumps(float(sess.run(loss))))
