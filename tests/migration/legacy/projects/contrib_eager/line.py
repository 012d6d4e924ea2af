import tensorflow as tf
from tensorflow.contrib.eager.python import tfe

slope = tfe.Variable(0.0)


def loss(x):
    return tf.reduce_sum(tf.square(slope * x - 2.0))
