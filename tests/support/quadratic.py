"""A noisy quadratic whose first two variables are large enough to be stored small."""

import keras
import numpy as np

from tests.support import draws, values, weights
from tf_optzoo._engine.classes.base import innermost_last
from tf_optzoo._engine.classes.configurable import state_of

# The table's rows need padding to fill their blocks.
SHAPES = {"body/embeddings": (24, 263), "head/kernel": (64, 2, 32), "head/bias": (3,)}


def variables(dtype="float32"):
    return weights(dtype, SHAPES)


def gradients(step):
    """Columns differ a hundredfold in scale, as real gradients do."""
    pull, noise = draws(0, SHAPES), draws(step + 1, SHAPES)
    scales = [np.geomspace(0.01, 1, shape[-1], dtype="float32") for shape in SHAPES.values()]
    return [scale * (p + 0.3 * n) for scale, p, n in zip(scales, pull, noise, strict=True)]


def descend(optimizer, trained, steps):
    for step in steps:
        optimizer.apply(list(map(keras.ops.convert_to_tensor, gradients(step))), trained)
    return values(trained)


def entries_of(optimizer):
    return [entry for own in innermost_last(optimizer) for entry in state_of(own).ledger.entries]


def slots_of(optimizer):
    """Each slot's values, in full precision, under the key that format 1 gives it."""
    positions = state_of(optimizer).ledger.positions()
    return {
        f"slot.{position}.{name}": np.array(slot.numpy())
        for entry, position in positions.items()
        for name, slot in entry.slots.items()
    }


def state_bytes(optimizer):
    return sum(np.prod(v.shape) * np.dtype(v.dtype).itemsize for v in optimizer.variables)


def relative_error(actual, expected, start):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected - start)
