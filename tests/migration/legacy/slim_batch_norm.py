import json

import tensorflow as tf

x = tf.reshape(tf.linspace(-1.0, 3.0, 8), [1, 2, 2, 2])
out = tf.contrib.layers.batch_norm(x * x, decay=0.5, scale=True, updates_collections=None)
with tf.Session() as sess:
    sess.run(tf.initialize_all_variables())
    values = sess.run(out).ravel().tolist()
    variance = [v for v in tf.all_variables() if v.op.name.endswith("moving_variance")][0]
    print(json.dumps(values + sess.run(variance).tolist()))
