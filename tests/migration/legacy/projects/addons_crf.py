import json

import numpy as np
import tensorflow as tf
import tensorflow_addons as tfa

scores = tf.constant(np.sin(np.arange(36, dtype="float32")).reshape(3, 4, 3))
moves = tf.Variable(np.cos(np.arange(9, dtype="float32")).reshape(3, 3))
tags, lengths = tf.constant(np.arange(12).reshape(3, 4) % 3), tf.constant([4, 2, 1])
with tf.GradientTape() as tape:
    likelihood, _ = tfa.text.crf_log_likelihood(scores, tags, lengths, transition_params=moves)
best, score = tfa.text.crf.crf_decode(scores, moves, lengths)
path, total = tfa.text.viterbi_decode(scores[0], moves)
best = tf.boolean_mask(best, tf.sequence_mask(lengths))
results = [likelihood, tf.convert_to_tensor(tape.gradient(likelihood, moves)), best, score, path, total]
print(json.dumps([np.array(each).tolist() for each in results]))
