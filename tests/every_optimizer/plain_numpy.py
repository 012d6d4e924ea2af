"""The engine's stages in float64 NumPy, as the manual states them, around Adam and Muon."""

from dataclasses import dataclass, field

import numpy as np

RATE, DECAY, EPSILON = 0.02, 0.3, 1e-3
LIMITS = {"clipnorm": 6.0, "clipvalue": 0.2, "global_clipnorm": 8.0}


@dataclass
class Weight:
    """`matrix` is the input axes, the output axes and the parts, for a weight that takes Muon."""

    value: np.ndarray
    multiplier: float = 1.0
    decay: float = DECAY
    l2: float = 0.0
    matrix: tuple | None = None
    slots: dict = field(default_factory=lambda: {"first": 0.0, "second": 0.0})


def clipped(gradients, kind):
    limit = LIMITS.get(kind)
    if kind == "clipvalue":
        return [np.clip(g, -limit, limit) for g in gradients]
    norms = np.array([np.linalg.norm(g) for g in gradients])
    if kind == "global_clipnorm":
        norms[:] = np.linalg.norm(norms)
    return [g * min(1, limit / n) if kind else g for g, n in zip(gradients, norms, strict=True)]


def adam(gradient, slots, count):
    first = 0.9 * slots["first"] + 0.1 * gradient
    second = 0.999 * slots["second"] + 0.001 * gradient**2
    gain = np.sqrt(1 - 0.999**count) / (1 - 0.9**count)
    return gain * first / (np.sqrt(second) + EPSILON), {"first": first, "second": second}


def orthogonal(matrix):
    """The Newton-Schulz polynomial, applied to the singular values."""
    left, values, right = np.linalg.svd(matrix / np.linalg.norm(matrix), full_matrices=False)
    for _ in range(5):
        values = 3.4445 * values - 4.775 * values**3 + 2.0315 * values**5
    return 0.2 * np.sqrt(max(matrix.shape)) * (left * values) @ right


def muon(gradient, slots, matrix):
    inputs, outputs, parts = matrix
    buffer = 0.95 * slots["first"] + gradient
    ahead, direction = gradient + 0.95 * buffer, np.empty(gradient.shape)
    # Each matrix is written through the flat places of its elements, so nothing is moved back.
    places = np.arange(gradient.size).reshape(gradient.shape)
    places = np.moveaxis(places, inputs + outputs, range(-len(inputs + outputs), 0))
    rows, columns = (np.prod([gradient.shape[a] for a in axes]) for axes in (inputs, outputs))
    for whole in places.reshape(-1, rows, columns):
        for part in np.split(whole, parts, axis=1):
            direction.flat[part.ravel()] = orthogonal(ahead.ravel()[part]).ravel()
    return direction, {"first": buffer}


def update(weights, batches, count, clipping, caution, lazy_rows=None):
    """One update from the mean of `batches`. Under `lazy`, the first weight has `lazy_rows`."""
    means = [np.mean(each, axis=0) for each in zip(*batches, strict=True)]
    trained = [(w, g) for w, g in zip(weights, means, strict=True) if w.multiplier]
    gradients = clipped([gradient for _, gradient in trained], clipping)
    for (weight, _), gradient in zip(trained, gradients, strict=True):
        old, rate = weight.value, RATE * weight.multiplier
        gradient = gradient + weight.l2 * old
        if weight.matrix:
            direction, slots = muon(gradient, weight.slots, weight.matrix)
        else:
            direction, slots = adam(gradient, weight.slots, count)
        if caution == "cautious_updates":
            agrees = direction * gradient > 0
            direction = direction * agrees / agrees.mean()
        decays = direction * old >= 0 if caution == "cautious_decay" else 1
        new = old - rate * (direction + weight.decay * decays * old)
        if lazy_rows is not None and weight is weights[0]:
            touched = np.isin(np.arange(len(old)), lazy_rows)[:, None]
            new = np.where(touched, new, old)
            slots = {name: np.where(touched, x, weight.slots[name]) for name, x in slots.items()}
        weight.value, weight.slots = new, slots
