"""The models of `suite.py`. All have Keras' default initializers."""

from typing import Any

import keras
import numpy as np
from keras import layers

from benchmarks.common.networks import Positions, causal_blocks, noise_in
from benchmarks.recipe.data import CONTEXT, Data


def _inputs(data: Data) -> list[Any]:
    return [keras.Input(x.shape[1:], dtype=x.dtype.name) for x in data.training.inputs]


def _head(data: Data, x: Any) -> Any:
    targets = np.concatenate([split.targets for split in data])
    units = targets.max() + 1 if targets.dtype.kind == "i" else targets.shape[-1]
    return layers.Dense(int(units), name="head")(x)


def _columns(data: Data, inputs: list[Any], size: int) -> list[Any]:
    """Numbers as they are, and ids through an embedding."""
    values = zip(*(split.inputs for split in data), strict=True)
    counts = [int(max(x.max() for x in column)) + 1 for column in values]
    return [
        layers.Embedding(count, size)(x) if x.dtype == "int32" else x
        for x, count in zip(inputs, counts, strict=True)
    ]


def perceptron(data: Data, width: int) -> keras.Model:
    inputs = _inputs(data)
    x = keras.ops.concatenate(_columns(data, inputs, 8), -1)
    for _ in range(2):
        x = layers.Dense(width, "relu")(x)
    return keras.Model(inputs, _head(data, x))


def recommender(data: Data, width: int) -> keras.Model:
    inputs = _inputs(data)
    user, item = _columns(data, inputs, width // 4)
    x = layers.Dense(width, "relu")(keras.ops.concatenate([user, item, user * item], -1))
    return keras.Model(inputs, _head(data, layers.Dropout(0.2)(x)))


def classifier(data: Data, width: int) -> keras.Model:
    (x,) = inputs = _inputs(data)
    for filters, strides in ((width // 2, 1), (width, 2), (width, 2)):
        x = layers.Conv2D(filters, 3, strides, "same", use_bias=False)(x)
        x = layers.ReLU()(layers.BatchNormalization(momentum=0.9)(x))
    return keras.Model(inputs, _head(data, layers.GlobalAveragePooling2D()(x)))


def plain_classifier(data: Data, width: int) -> keras.Model:
    (x,) = inputs = _inputs(data)
    for filters in (width // 2, width):
        x = layers.MaxPooling2D()(layers.Conv2D(filters, 3, padding="same", activation="relu")(x))
    x = layers.Dense(4 * width, "relu")(layers.Flatten()(x))
    return keras.Model(inputs, _head(data, layers.Dropout(0.5)(x)))


def denoiser(data: Data, width: int) -> keras.Model:
    inputs = _inputs(data)
    return keras.Model(inputs, noise_in(inputs[0], blocks=1, width=width))


def autoencoder(data: Data, width: int) -> keras.Model:
    (x,) = inputs = _inputs(data)
    for units, activation in ((width, "relu"), (12, None), (width, "relu")):
        x = layers.Dense(units, activation)(x)
    return keras.Model(inputs, _head(data, x))


def gru(data: Data, width: int) -> keras.Model:
    inputs = _inputs(data)
    x = layers.GRU(width, return_sequences=True)(layers.Embedding(128, width // 2)(inputs[0]))
    return keras.Model(inputs, layers.Dense(128, name="head")(x))


def lstm(data: Data, width: int) -> keras.Model:
    inputs = _inputs(data)
    return keras.Model(inputs, _head(data, layers.LSTM(width)(inputs[0])))


def transformer(data: Data, width: int) -> keras.Model:
    inputs = [keras.Input((CONTEXT,), dtype="int32")]
    x = Positions("uniform")(layers.Embedding(128, width)(inputs[0]))
    x = causal_blocks(x, blocks=2, heads=2, expansion=2)
    return keras.Model(inputs, layers.Dense(128, name="head")(x))
