import json

import tensorflow as tf

FLAGS = tf.app.flags.FLAGS
tf.app.flags.DEFINE_integer("width", 4, "How many cells a row has.")
FLAGS._parse_flags()


def wrap(offsets, width):
    return offsets % width


ids = tf.placeholder(tf.int32, [None])
rows = ids // FLAGS.__flags["width"] + -7 // 2
rows %= 3
array = tf.TensorArray(tf.int32, size=3).unpack(wrap(ids, FLAGS.width))
sparse = tf.SparseTensor([[0, 0]], [1], shape=[3, 5])
out = rows * 100 + array.pack() + tf.to_int32(tf.reduce_prod(sparse.shape))
with tf.Session() as sess:
    print(json.dumps(sess.run(out, {ids: [-7, -1, 9]}).tolist()))
