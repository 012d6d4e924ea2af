import json
from distutils.version import LooseVersion

import tensorflow as tf

OLD = LooseVersion(tf.__version__) < LooseVersion("1.0")
a, b = tf.constant([[2.0, -1.0]]), tf.constant([[1.0, 0.0]])
if int(tf.__version__.split(".")[0]) == 1:
    loss = tf.nn.sigmoid_cross_entropy_with_logits(logits=a, labels=b)
else:
    loss = tf.nn.sigmoid_cross_entropy_with_logits(a, b)


def join(p, q):
    return tf.concat(p, q) if OLD else tf.concat(q, p)


try:
    times = tf.mul
except AttributeError:
    times = tf.multiply
pack = tf.pack if hasattr(tf, "pack") else tf.stack
with tf.Session() as sess:
    print(json.dumps(sess.run(pack([join(1, [loss, times(a, b)])])).tolist()))
