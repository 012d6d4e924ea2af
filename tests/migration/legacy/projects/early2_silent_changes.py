import json

import numpy as np
import tensorflow as tf


class Scaled(tf.keras.layers.Layer):
    def __init__(self):
        super().__init__()
        self.scale = tf.Variable([1.0, 2.0])

    def call(self, x):
        return x * self.scale


class Warming(tf.keras.optimizers.schedules.LearningRateSchedule):
    def __call__(self, step):
        return 0.1 * tf.math.rsqrt(step + 1)


optimizer, results = tf.keras.optimizers.RMSprop(Warming()), []
for layer in (Scaled(), Scaled()):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(layer(tf.constant([1e-4, 1.0])) ** 2)
    weights = layer.trainable_variables
    optimizer.apply_gradients([(tape.gradient(loss, weights[0]), weights[0])])
    results.append(layer.scale.numpy().tolist())
start = tf.keras.initializers.RandomNormal()
results.append(int(tf.reduce_all(start([3]) == start([3]))))
memory = []
memory.append([np.ones(2), 1.0, True])
results.append(np.array(memory).T[1].tolist())
print(json.dumps(results))
