import json

import tensorflow as tf

FLAGS = tf.app.flags.FLAGS
tf.app.flags.DEFINE_integer("batch_size", 4, "")
tf.app.flags.DEFINE_float("rate", 0.5, "")
FLAGS.batch_size
settings = dict((key, value) for key, value in FLAGS.__flags.iteritems())
print(json.dumps([2 * settings["batch_size"], FLAGS.__flags.get("rate")]))
