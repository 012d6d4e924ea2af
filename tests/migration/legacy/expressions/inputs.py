import numpy as np
import tensorflow as tf

x = tf.constant([[1.5, -2.0], [0.5, 3.0]])
y = tf.constant([[0.25, 0.75], [1.0, 0.0]])
i = tf.constant([-7, 9])
k = tf.constant([1, 0])
rows = tf.constant([True, False])
image = tf.reshape(tf.linspace(-1.0, 2.0, 16), [1, 4, 4, 1])
kernel = tf.reshape(tf.linspace(0.0, 1.0, 4), [2, 2, 1, 1])
opaque = {"x": x, "i": i, "mask": [True, False]}
sampled = (tf.constant([0], tf.int64), tf.constant([[0.5], [0.5]]), tf.constant([0.5]))
classes = tf.constant([[1], [0]], tf.int64)
