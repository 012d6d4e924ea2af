import json

import numpy as np
import tensorflow as tf

picture = np.arange(20, dtype="float32").reshape(4, 5)
first = tf.contrib.distributions.MultivariateNormalDiag([[0.0, 1.0]], [[1.0, 2.0]])
second = tf.contrib.distributions.MultivariateNormalDiag(loc=[[0.5, 0.0]])
batches = tf.data.Dataset.range(5).apply(tf.contrib.data.batch_and_drop_remainder(3))
batches = batches.apply(tf.contrib.data.unbatch()).batch(9)
results = [
    tf.contrib.image.rotate(picture, 0.4, "BILINEAR"),
    tf.contrib.image.rotate(np.stack([picture] * 2)[..., None], [0.3, -1.0]),
    tf.contrib.image.translate(picture[..., None], [1, -1]),
    first.log_prob([[0.3, 0.3]]),
    first.prob([[0.3, 0.3]]),
    first.entropy(),
    first.stddev(),
    tf.shape(first.sample(3)),
    tf.contrib.distributions.kl_divergence(first, second),
    batches.make_one_shot_iterator().get_next(),
]
print(json.dumps([each.tolist() for each in tf.Session().run(results)]))
