import json

import tensorflow as tf

x, w = tf.placeholder(tf.float32), tf.Variable(1.0)
tests = [
    [type(v) is tf.Tensor, type(v) != tf.Tensor, v.__class__ == tf.Variable,
     type(v) not in [tf.Tensor, tf.Variable], 1 + (type(v) is not tf.Variable)]
    for v in (x, w, 1.0)
]
print(json.dumps([[int(each) for each in row] for row in tests]))
