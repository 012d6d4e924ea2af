import json

import numpy as np
import tensorflow as tf

images = tf.constant(np.arange(4, dtype=np.float32).reshape(4, 1, 1, 1) / 1000)
normalized = tf.contrib.layers.batch_norm(images, epsilon=1e-8)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    print(json.dumps(sess.run(normalized).ravel().tolist()))
