import numpy as np
import tensorflow as tf

pixels = np.random.randint(0, 256, (40, 6)).astype("float32")
classes = {"owl": 1.0, "ant": 2.0, "elk": 4.0}
weights = [classes[name] for name in sorted(classes)]
row = tf.train.slice_input_producer([pixels], shuffle=True)[0] / 255.0
batch = tf.train.shuffle_batch([row], 8, 64, 16, num_threads=2)
w = tf.get_variable("w", [6, 3])
loss = tf.reduce_mean(weights * tf.square(tf.matmul(batch, w) - 1))
train = tf.train.AdagradOptimizer(0.1).minimize(loss)
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    tf.train.start_queue_runners(session)
    for _ in range(10):
        session.run(train)
