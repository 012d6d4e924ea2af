import json

import tensorflow as tf
from tensorflow.contrib.eager.python import tfe

tfe.enable_eager_execution()

from line import loss, slope

optimizer = tf.train.AdamOptimizer(0.1)
mean, accuracy = tfe.metrics.Mean(), tfe.metrics.Accuracy()
for x in tfe.Iterator(tf.data.Dataset.from_tensor_slices([1.0, 2.0, 3.0]).batch(2)):
    value, gradients = tfe.implicit_value_and_gradients(loss)(x)
    optimizer.apply_gradients(gradients)
    mean(value)
    accuracy(x > 1, x > 2)
results = [slope, mean.result(), accuracy.result(), tfe.gradients_function(loss)(2.0)[0]]
print(json.dumps([float(result.numpy()) for result in results] + [x.shape[0].value]))
