import numpy as np
import tensorflow as tf


def model(features, labels, mode):
    hidden = tf.layers.batch_normalization(tf.layers.dense(features, 4), training=True)
    loss = tf.losses.mean_squared_error(labels, tf.layers.dense(tf.nn.relu(hidden), 1))
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        train = tf.train.RMSPropOptimizer(0.1).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)


def batches():
    rows = np.random.randn(40, 3).astype("float32")
    return tf.data.Dataset.from_tensor_slices((rows, rows[:, :1])).shuffle(40).batch(8).repeat()


tf.estimator.Estimator(model, "saved").train(batches, steps=2)
