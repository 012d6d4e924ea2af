import json

import numpy as np
import tensorflow as tf
from tensorflow.keras import layers, losses
from tensorflow.python.framework import ops

X = np.arange(8, dtype="float32").reshape(4, 2) / 8
LABELS = np.array([0, 1, 1, 0])
WORDS = np.array([[1, 2, 0], [3, 0, 0]])


def filled(model):
    model.set_weights([np.cos(np.arange(w.size)).reshape(w.shape) for w in model.get_weights()])
    return model


def dense(activation=None):
    return filled(tf.keras.Sequential([layers.Dense(2, activation, input_shape=(2,))]))


def compiled(model, x, y, loss, optimizer="sgd"):
    model.compile(optimizer, loss)
    return [model.train_on_batch(x, y) for _ in range(3)]


def taped(model, x, loss_of, optimizer):
    for _ in range(2):
        with tf.GradientTape() as tape:
            loss = loss_of(model(x))
        weights = model.trainable_weights
        optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))
    assert isinstance(loss, ops.Tensor)
    return float(loss)


def masked():
    return filled(tf.keras.Sequential([layers.Embedding(4, 2, mask_zero=True), layers.Dense(2)]))


class Lookup(tf.keras.Model):
    def __init__(self):
        super().__init__()
        self.table = layers.Embedding(4, 2, embeddings_initializer="ones")

    def call(self, column):
        return tf.squeeze(self.table(column), 1)


of_logits = losses.SparseCategoricalCrossentropy(from_logits=True)
by_name = getattr(tf.keras.optimizers, "Adam")
results = [
    compiled(dense("softmax"), X, LABELS, of_logits),
    compiled(dense("sigmoid"), X, LABELS, "sparse_categorical_crossentropy"),
    compiled(masked(), WORDS, WORDS % 2, of_logits),
    compiled(Lookup(), LABELS, X, "mse"),
    compiled(dense(), X / 1000, X, lambda y, p: (y - p) / 1000, "rmsprop"),
    taped(masked(), WORDS, lambda p: of_logits(WORDS % 2, p), tf.optimizers.Adam(lr=0.1)),
    taped(dense(), X, tf.reduce_sum, tf.keras.optimizers.SGD(0.1, clipnorm=0.01)),
    compiled(dense(), X, X, "mse", tf.keras.optimizers.SGD(0.1, clipnorm=0.01)),
    taped(dense(), X, tf.reduce_sum, by_name(lr=0.1)),
    dense()(X[None]).numpy().tolist(),
    int(tf.keras.__version__[0]),
]
print(json.dumps(results))
