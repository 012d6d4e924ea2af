import json

import numpy as np
import tensorflow as tf

table = tf.Variable(np.ones((3, 64), np.float32))
rows = tf.gather(table, np.arange(6000) % 3)
weights = np.cos(np.arange(6000, dtype=np.float32))[:, None]
step = tf.train.AdagradOptimizer(0.1, 1e-8).minimize(tf.reduce_sum(tf.mul(rows, weights)))
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    sess.run(step)
    print(json.dumps(sess.run(table)[:, 0].tolist()))
