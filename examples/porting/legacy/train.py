"""Learn the values of three actions, as it was written for TensorFlow 0.x."""

import argparse

import numpy as np
import tensorflow as tf

import losses

parser = argparse.ArgumentParser()
parser.add_argument("--epochs", type=int, default=20)
epochs = parser.parse_args().epochs

states = tf.placeholder(tf.float32, [None, 4])
actions = tf.placeholder(tf.int32, [None])
rewards = tf.placeholder(tf.float32, [None])
keep = tf.placeholder_with_default(0.9, [])
hidden = tf.nn.dropout(tf.tanh(tf.matmul(states, tf.get_variable("first", [4, 16]))), keep)
values = tf.matmul(tf.concat(1, [states, hidden]), tf.get_variable("second", [20, 3]))
loss = losses.q_learning_loss(values, tf.one_hot(actions, 3), rewards)
step = tf.Variable(0, trainable=False, name="global_step")
train = tf.train.AdamOptimizer(tf.train.exponential_decay(0.02, step, 50, 0.5)).minimize(loss, step)

seen = np.random.randn(320, 4)
taken = np.random.randint(3, size=320)
earned = np.tanh(seen[np.arange(320), taken])
with tf.Session() as session:
    session.run(tf.initialize_all_variables())
    for epoch in range(epochs):
        for rows in np.split(np.random.permutation(256), 8):
            session.run(train, {states: seen[rows], actions: taken[rows], rewards: earned[rows]})
        held_out = {states: seen[256:], actions: taken[256:], rewards: earned[256:], keep: 1.0}
        print("epoch %d: %.4f" % (epoch + 1, session.run(loss, held_out)))
    tf.train.Saver().save(session, "./values")
