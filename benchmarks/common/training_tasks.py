"""The models and data of `benchmarks.steps.to_loss`. Nothing is downloaded."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import keras
import numpy as np
from keras import layers, ops
from sklearn.datasets import load_sample_images

from benchmarks.common.corpora import Splits, addresses, python_library
from benchmarks.common.networks import Positions, causal_blocks, noise_in


@dataclass(frozen=True, eq=False)
class Task:
    """`draw(split, key, batch_size)` makes a batch of inputs and targets from a split of `data`."""

    build_model: Callable[[], keras.Model]
    data: Splits
    draw: Callable[[Any, Any, int], tuple[Any, Any]]
    loss: keras.Loss
    batch_size: int


def transformer(size: str, text: Splits | None = None, embedding_limit: float = 0.5) -> Task:
    """Predict the next byte of a text. Keras' own `embedding_limit`, 0.05, trains more slowly."""
    blocks, width, context, batch_size = {
        "tiny": (1, 16, 8, 4),
        "small": (2, 64, 32, 16),
        "full": (4, 256, 128, 128),
    }[size]

    def uniform() -> keras.Initializer:
        return keras.initializers.RandomUniform(-embedding_limit, embedding_limit)

    def build_model() -> keras.Model:
        tokens = keras.Input((context,), dtype="int32")
        x = layers.Embedding(256, width, embeddings_initializer=uniform())(tokens)
        x = causal_blocks(Positions(uniform())(x), blocks, heads=4, expansion=4)
        return keras.Model(tokens, layers.Dense(256, name="head")(x))

    def draw(text: Any, key: Any, batch_size: int) -> tuple[Any, Any]:
        starts = jax.random.randint(key, (batch_size, 1), 0, len(text) - context)
        windows = text[starts + np.arange(context + 1)].astype("int32")
        return windows[:, :-1], windows[:, 1:]

    # The tiny size only shows that the command runs, so it needs no package of text.
    text = text or (python_library() if size == "tiny" else addresses())
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True, dtype="float32")
    return Task(build_model, text, draw, loss, batch_size)


def convolutional(size: str) -> Task:
    """Find the noise in patches of scikit-learn's two photographs. Their right edge is held out."""
    blocks, width, side, batch_size = {
        "tiny": (1, 4, 8, 2),
        "small": (2, 16, 16, 16),
        "full": (4, 64, 32, 64),
    }[size]

    def build_model() -> keras.Model:
        noisy = keras.Input((side, side, 3))
        return keras.Model(noisy, noise_in(noisy, blocks, width))

    def draw(photos: Any, key: Any, batch_size: int) -> tuple[Any, Any]:
        place_key, noise_key = jax.random.split(key)
        limits = np.array(photos.shape[:3]) - [0, side, side]
        corners = jax.random.randint(place_key, (batch_size, 3), 0, limits)
        patches = jax.vmap(lambda at: ops.slice(photos, (*at, 0), (1, side, side, 3))[0])(corners)
        noise = jax.random.normal(noise_key, patches.shape)
        return patches + 0.4 * noise, noise

    photos = (np.stack(load_sample_images().images) / 127.5 - 1).astype("float32")
    data = Splits(photos[:, :, :512], photos[:, :213, 512:], photos[:, 213:, 512:])
    return Task(build_model, data, draw, keras.losses.MeanSquaredError(), batch_size)


SIZES = ("full", "small", "tiny")
TASKS: dict[str, Callable[[str], Task]] = {
    "transformer": transformer,
    "convolutional": convolutional,
}
