import json

import tensorflow as tf
from tensorflow.keras.layers.experimental.preprocessing import IntegerLookup, StringLookup

sizes = IntegerLookup(max_values=9, mask_value=7, oov_value=-2, vocabulary=[12, 36])
colours = StringLookup(mask_token=None, vocabulary=["red", "blue"])
ids = sizes(tf.constant([[36, 7, 0]], tf.int64)), colours(tf.constant([["blue", ""]]))
print(json.dumps([part.numpy().tolist() for part in ids]))
