import json
import zlib

import numpy as np
import tensorflow as tf
from tensorflow.contrib import rnn
from tensorflow.contrib.rnn.python.ops.core_rnn_cell import _Linear

x = tf.constant(np.sin(np.arange(24.0)).reshape(2, 3, 4), tf.float32)
cells = [
    rnn.LayerNormBasicLSTMCell(3, norm_gain=0.5),
    rnn.LayerNormBasicLSTMCell(3, layer_norm=False),
    rnn.AttentionCellWrapper(rnn.BasicLSTMCell(3), 2, attn_vec_size=5),
    rnn.AttentionCellWrapper(rnn.GRUCell(3), 2, state_is_tuple=False),
    rnn.InputProjectionWrapper(rnn.GRUCell(3), 2, tf.nn.relu),
]
results = [
    tf.nn.dynamic_rnn(cell, x, dtype=tf.float32, scope="layer%d" % index)
    for index, cell in enumerate(cells)
]
pictures = tf.reshape(x, [2, 3, 2, 2, 1])
results.append(tf.nn.dynamic_rnn(rnn.ConvLSTMCell(2, [2, 2, 1], 2, [3, 3]), pictures, dtype="float32"))
stacks = [[rnn.GRUCell(2), rnn.LSTMCell(3)] for _ in range(4)]
results += [
    rnn.stack_bidirectional_dynamic_rnn(stacks[0], stacks[1], x, None, None, tf.float32, [3, 2]),
    rnn.stack_bidirectional_rnn(
        stacks[2], stacks[3], tf.unstack(x, axis=1), dtype=tf.float32, scope="static"
    ),
    _Linear([x[0], x[1]], 2, True)([x[1], x[0]]),
    tf.contrib.layers.embed_sequence([[0, 2]], 3, 2),
]
with tf.Session() as session:
    for weight in tf.global_variables():
        # Its values depend on its name, so that a checkpoint's names are tested too.
        draws = np.random.RandomState(zlib.crc32(weight.name.encode()))
        weight.load(draws.randn(*weight.shape.as_list()), session)
    print(json.dumps([each.tolist() for each in session.run(tf.nest.flatten(results))]))
