import json

import numpy as np
import tensorflow as tf
from tensorflow.keras import Sequential, layers

X = np.sin(np.arange(12, dtype="float32")).reshape(4, 3)
results = [
    tf.keras.losses.Huber(0.5, reduction=kind)(X, X * X).numpy()
    for kind in ("none", "sum", "sum_over_batch_size")
]

model = Sequential([layers.Dense(3, "sigmoid", kernel_initializer="identity", input_dim=3)])
clipping = tf.keras.optimizers.SGD(1.0, clipnorm=0.01)
model.compile(clipping, "binary_crossentropy", metrics=["accuracy"])
results += [model.train_on_batch(X, np.tri(4, 3)) for _ in range(2)]

steps = X.reshape(2, 3, 2) * np.array([[[1], [1], [0]]], "float32")
for kind in (layers.LSTM, layers.SimpleRNN):
    cell = kind(1, return_sequences=True, kernel_initializer="ones", recurrent_initializer="ones")
    results.append(Sequential([layers.Masking(), layers.Bidirectional(cell)])(steps).numpy())
normalized = Sequential([layers.Masking(), layers.BatchNormalization()])
results.append(normalized(steps, training=True).numpy())
print(json.dumps([np.asarray(each, float).tolist() for each in results]))
