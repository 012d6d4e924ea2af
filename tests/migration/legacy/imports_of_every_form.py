import json

from tensorflow.contrib import layers
from tensorflow.python.ops import array_ops, math_ops as m
from tensorflow.python.ops.nn import softmax_cross_entropy_with_logits as xent
from tensorflow import nn
import tensorflow.contrib.slim as slim
import tensorflow
from tensorflow import *

x = constant([[1.0, 2.0], [3.0, -4.0]])
join = tensorflow.concat
hidden = layers.fully_connected(x, 2, weights_initializer=constant_initializer(0.5))
loss = xent(m.mul(hidden, x), nn.softmax(x)) + slim.losses.mean_squared_error(x, hidden, weight=0.5)
out = array_ops.concat(0, [loss, join(0, [neg(loss), sub(loss, 1.0)])])
with Session() as sess:
    sess.run(initialize_all_variables())
    print(json.dumps(sess.run(out).tolist()))
