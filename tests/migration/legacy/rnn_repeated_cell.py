import json

import tensorflow as tf
from tensorflow.python.ops import rnn_cell
from tensorflow.python.ops import seq2seq

keep = tf.placeholder_with_default(1.0, [])
steps = [tf.constant([[0.1, -0.4], [0.7, 0.2]]) * i for i in (1, 2, 3)]
targets = [tf.constant([0, 1])] * 3
with tf.variable_scope("model", initializer=tf.constant_initializer(0.3)):
    cell = rnn_cell.DropoutWrapper(rnn_cell.BasicLSTMCell(2, 0.5), output_keep_prob=keep)
    cell = rnn_cell.MultiRNNCell([cell] * 2)
    outputs, _ = seq2seq.rnn_decoder(steps, cell.zero_state(2, tf.float32), cell)
    logits = [rnn_cell._linear([output, output], 2, True, 0.1, scope="out%d" % i) for i, output in enumerate(outputs)]
loss = seq2seq.sequence_loss(logits, targets, [tf.constant([1.0, 3.0])] * 3)
step = tf.train.GradientDescentOptimizer(2.0).minimize(loss)
with tf.Session() as sess:
    sess.run(tf.initialize_all_variables())
    for _ in range(5):
        sess.run(step)
    print(json.dumps([float(sess.run(loss)), len(tf.trainable_variables())]))
