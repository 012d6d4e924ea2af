import numpy as np
import tensorflow as tf

rows = np.random.randn(48, 4).astype("float32")
names = sorted(set(["b", "a", "c"]))
x = tf.placeholder(tf.float32, [None, 4])
keep = tf.placeholder_with_default(0.8, [])
first = tf.Variable(tf.truncated_normal([4, 12], stddev=0.3), name="first")
bias = tf.Variable(tf.zeros([12]), name="bias")
table = tf.get_variable("table", [9, 12], initializer=tf.random_uniform_initializer())
moving_mean = tf.Variable(tf.zeros([12]), trainable=False, name="moving_mean")
hidden = tf.nn.dropout(tf.tanh(tf.matmul(x, first) + bias), keep)
noisy = hidden + 0.3 * tf.random_normal(tf.shape(hidden)) * tf.random_gamma([12], 2.0)
labels = tf.multinomial(x / 0.5, 1)
loss = tf.reduce_mean(tf.nn.nce_loss(table, tf.zeros([9]), labels, noisy, 3, 9))
score = tf.reduce_mean(tf.square(hidden - moving_mean))
step = tf.train.get_or_create_global_step()
rate = tf.train.piecewise_constant(step, [8], [0.1, 0.01])
train = tf.train.MomentumOptimizer(rate, 0.9).minimize(loss, step)
statistics = tf.assign_sub(moving_mean, 0.1 * (moving_mean - tf.reduce_mean(hidden, 0)))
saver = tf.train.Saver()
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for epoch in range(3):
        np.random.shuffle(rows)
        for batch in np.split(rows, 4):
            session.run(statistics, {x: batch})
            session.run(train, {x: batch})
        print(names, session.run(score, {x: rows, keep: 1.0}))
    saver.save(session, "./model", global_step=step)
