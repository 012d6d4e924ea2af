"""Run under TensorFlow 1.15, at the repository's root: record each optimizer of the docs table."""
import json
import os
import re

import tensorflow as tf

found = {}
for code in re.findall(r"^\| `(tf\.[^`]+\))` \|", open("docs/migration-optimizers.md").read(), re.M):
    with tf.Graph().as_default(), tf.Session() as sess:
        step, w = tf.Variable(0, trainable=False), tf.Variable([1.5, -2.0, 0.5])
        update = eval(code).minimize(tf.reduce_sum([1.0, 0.3, 1e-6] * w * w))
        sess.run(tf.global_variables_initializer())
        for _ in range(8):
            sess.run(update)
            sess.run(tf.assign_add(step, 1))
        found[code] = sess.run(w).tolist()
with open(os.path.join(os.path.dirname(__file__), "1.15.5.json"), "w") as out:
    json.dump(found, out, indent=1)
