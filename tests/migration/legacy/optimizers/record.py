"""Run under TensorFlow 1.15, at the repository's root: record each optimizer of the docs table."""
import json
import os
import re

import tensorflow as tf

found = {}
for code in re.findall(r"^\| `(tf\.[^`]+\))` \|", open("docs/migration-optimizers.md").read(), re.M):
    with tf.Graph().as_default(), tf.Session() as sess:
        step, w = tf.Variable(0, trainable=False), tf.Variable([1.5, -2.0, 0.5])
        # Fed, so that weight decay cannot race with the gradient's read of w.
        gradient = tf.placeholder(tf.float32, [3])
        update = eval(code).apply_gradients([(gradient, w)])
        sess.run(tf.global_variables_initializer())
        for _ in range(8):
            sess.run(update, {gradient: sess.run(w) * [2.0, 0.6, 2e-6]})
            sess.run(tf.assign_add(step, 1))
        found[code] = sess.run(w).tolist()
with open(os.path.join(os.path.dirname(__file__), "1.15.5.json"), "w") as out:
    json.dump(found, out, indent=1)
