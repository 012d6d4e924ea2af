"""Models with about the weights of each parameter set, and a batch for each."""

from typing import TypeAlias

import keras
import numpy as np
from keras import layers

Task: TypeAlias = tuple[keras.Model, np.ndarray, np.ndarray]


def _task(model: keras.Model, batch_size: int) -> Task:
    stream = np.random.default_rng(0)
    inputs = stream.integers(0, 10, (batch_size, *model.input_shape[1:]))
    labels = stream.integers(0, 10, (batch_size, *model.output_shape[1:-1]))
    return model, inputs.astype(model.inputs[0].dtype), labels


def resnet_50() -> Task:
    """8 images of 64 × 64."""
    return _task(keras.applications.ResNet50(weights=None, input_shape=(64, 64, 3)), 8)


def transformer() -> Task:
    """4 sequences of 32 tokens."""
    tokens = keras.Input((32,), dtype="int32")
    x = layers.Embedding(16_000, 512)(tokens)
    for _ in range(6):
        normalized = layers.LayerNormalization()(x)
        x = x + layers.MultiHeadAttention(8, 64)(normalized, normalized)
        x = x + layers.Dense(512)(layers.Dense(2048, "relu")(layers.LayerNormalization()(x)))
    classes = layers.Dense(10, "softmax")(layers.LayerNormalization()(x))
    return _task(keras.Model(tokens, classes), 4)


def small_tensors() -> Task:
    """250 dense layers of width 32, on a batch of 32."""
    hidden = [layers.Dense(32, "tanh", kernel_initializer="orthogonal") for _ in range(249)]
    return _task(keras.Sequential([keras.Input((32,)), *hidden, layers.Dense(32, "softmax")]), 32)


MODELS = {"resnet": resnet_50, "transformer": transformer, "small": small_tensors}
