import json

import numpy as np
import scipy.linalg
import scipy.signal
import tensorflow as tf


def grouped(x, groups, out_channel):
    in_channel = x.get_shape().as_list()[-1]
    shape = [1, 1] + [in_channel / groups, out_channel / groups]
    kernel = tf.get_variable("kernel", shape, initializer=tf.constant_initializer(0.5))
    parts = tf.split(x, groups, 3)
    return tf.concat([tf.nn.conv2d(part, kernel, [1, 1, 1, 1], "SAME") for part in parts], 3)


threads = tf.constant(2, dtype=tf.int32)
pictures = tf.data.Dataset.from_tensor_slices(np.arange(16, dtype="float32").reshape(2, 1, 2, 4))
pictures = pictures.map(lambda picture: picture + 1, num_parallel_calls=threads).batch(2)
out = grouped(pictures.make_one_shot_iterator().get_next(), 2, 6)
try:
    tf.placeholder(tf.float32, [2.5])
    takes_fractions = True
except (TypeError, ValueError):
    takes_fractions = False
windows = [scipy.signal.gaussian(5, 1.0), scipy.signal.hanning(5), scipy.linalg.tril(np.ones((2, 2)), -1)]
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    print(json.dumps([session.run(out).tolist(), takes_fractions, [w.tolist() for w in windows]]))
