import random

import numpy as np
import tensorflow as tf

x = tf.placeholder(tf.float32, [None, 4])
ids = tf.placeholder(tf.int32, [None])
truth = tf.placeholder(tf.float32, [None, 3])
table = tf.get_variable("table", [7, 2])
joined = tf.concat(1, [x, tf.nn.embedding_lookup(table, ids)])
hidden = tf.matmul(joined, tf.get_variable("first", [6, 5])) + tf.Variable(tf.zeros([5]), name="shift")
mean, variance = tf.nn.moments(hidden, [0])
moving_mean = tf.Variable(tf.zeros([5]), trainable=False, name="moving_mean")
statistics = tf.assign_sub(moving_mean, 0.1 * (moving_mean - mean))
hidden = tf.nn.batch_normalization(hidden, mean, variance, None, None, 1e-3)
hidden = tf.nn.dropout(tf.tanh(hidden), 0.8)
second = tf.Variable(tf.truncated_normal([5, 3], stddev=0.5), name="second")
logits = tf.matmul(hidden, second)
errors = tf.nn.sigmoid_cross_entropy_with_logits(logits, truth)
loss = tf.reduce_mean(errors)
train = tf.train.AdamOptimizer(0.01).minimize(loss)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for step in range(6):
        rows = np.random.randn(8, 4)
        picks = [random.randint(0, 6) for _ in rows]
        sess.run([train, statistics], {x: rows, ids: picks, truth: rows[:, :3] > 0})
