import json
import os

import numpy as np
import tensorflow as tf

cells = tf.nn.rnn_cell
steps = tf.constant(np.sin(np.arange(12.0)).reshape(2, 3, 2), tf.float32)
forward = cells.MultiRNNCell([cells.GRUCell(2), cells.BasicLSTMCell(2)])
backward = cells.LSTMCell(3, use_peepholes=True, num_proj=2, num_unit_shards=2, num_proj_shards=2)
outputs, _ = tf.nn.bidirectional_dynamic_rnn(forward, backward, steps, [3, 2], dtype=tf.float32)
loss = tf.reduce_sum(tf.square(tf.pack(outputs) - 1.0))
train = tf.train.MomentumOptimizer(0.1, 0.9).minimize(loss)
path = os.path.join(os.path.dirname(os.path.abspath(__file__)), "model")
saver = tf.train.Saver()
with tf.Session() as sess:
    if not os.path.exists(path + ".index"):
        sess.run(tf.global_variables_initializer())
        sess.run(train)
        saver.save(sess, path, write_meta_graph=False, write_state=False)
    saver.restore(sess, path)
    sess.run(train)
    print(json.dumps([part.tolist() for part in sess.run(outputs)]))
