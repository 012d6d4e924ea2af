import json

import numpy as np
import tensorflow as tf

opt, results = tf.contrib.opt, []
for is_resource in (False, True):
    for make in (
        lambda: opt.LazyAdamOptimizer(0.1),
        lambda: opt.NadamOptimizer(0.1),
        lambda: opt.AdamWOptimizer(0.05, learning_rate=0.1),
        lambda: opt.MomentumWOptimizer(0.05, 0.1, 0.9),
    ):
        tf.reset_default_graph()
        table, scale = (
            tf.Variable(np.float32(start), use_resource=is_resource)
            for start in ([[1, 2], [3, -1], [0.5, 2]], [0.5, -0.3])
        )
        rows, optimizer = tf.placeholder(tf.int32, [None]), make()
        # It is linear, since the old decay raced with the forward pass.
        slopes = tf.sin(tf.cast(rows, tf.float32) + 2.5)[:, None] * [1.0, -2.0]
        step = optimizer.minimize(tf.reduce_sum((tf.gather(table, rows) + scale) * slopes))
        with tf.Session() as session:
            session.run(tf.global_variables_initializer())
            for batch in ([0, 1, 1], [2], [0]):
                session.run(step, {rows: batch})
            results += [each.tolist() for each in session.run([table, scale])]
print(json.dumps(results))
