"""Small models and data for the tools' tests, on any backend."""

import keras
import numpy as np

_random = np.random.default_rng(0)
X = _random.standard_normal((16, 3)).astype("float32")
Y = _random.standard_normal((16, 2)).astype("float32")


def network(*middle, library=keras):
    """A tanh layer, `middle`, and a linear layer. Its weights are the same at every call."""
    layers = library.layers
    first, last = layers.Dense(4, "tanh"), layers.Dense(2)
    model = library.Sequential([library.Input((3,)), first, *middle, last])
    random = np.random.default_rng(1)
    for layer in (first, last):
        layer.set_weights([0.5 * random.standard_normal(w.shape) for w in layer.get_weights()])
    return model


def flat(variables):
    return np.concatenate([np.ravel(np.array(v.numpy(), "float64")) for v in variables])
