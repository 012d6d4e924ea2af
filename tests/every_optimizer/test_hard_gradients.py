"""Small state against float32, over a long run on gradients that are hard to store."""

import numpy as np
import pytest
import tensorflow as tf

from tests.engine.state.test_codes import NOTHING_TO_CODE
from tests.golden.replay import make_variables
from tests.support.quadratic import entries_of
from tests.support.table import NATIVE, rows

STEPS, SIDE, BAND = 2000, 64, 16
# The table has a band of rows for each of these. The kernel's gradient has rank 4.
BANDS = ["heavy tails", "rare rows", "a drop in scale", "a thousandth", "a millionth"]
SHAPES = [(BAND * len(BANDS), SIDE), (SIDE, SIDE)]
_RANDOM = np.random.default_rng(0)
TARGETS = [30 * _RANDOM.standard_normal(shape).astype("float32") for shape in (SHAPES[0], (4, 4))]
# Each step takes a stretch of this, since drawing numbers would take most of the time.
NOISE = _RANDOM.standard_normal(1_010_000).astype("float32")
LEFT, RIGHT = (np.linalg.qr(_RANDOM.standard_normal((SIDE, 4)))[0].astype("float32") for _ in "lr")


def gradients(step, noise, table, kernel):
    """Those of a noisy quadratic, so that a step that is too large has its effect."""

    def normal(shape, stream):
        start = (step * 7919 + stream * 104_729) % 1_000_000
        return tf.reshape(tf.slice(noise, [start], [np.prod(shape)]), shape)

    is_first = np.arange(SIDE) == 0
    scales = [
        0.1 * tf.exp(1.5 * normal((BAND, SIDE), 0)),
        tf.cast(step % 2 ** (np.arange(BAND, dtype="int32")[:, None] % 4 * 3) == 0, "float32"),
        tf.where(is_first | (step < 300), 1.0, 1e-3),
        tf.where(is_first, 1.0, 1e-3),
        tf.where(is_first, 1.0, 1e-6),
    ]
    scale = tf.concat([tf.broadcast_to(x, (BAND, SIDE)) for x in scales], 0)
    core = (tf.matmul(LEFT.T, kernel) @ RIGHT - TARGETS[1]) / 100 + normal((4, 4), 2)
    return [scale * ((table - TARGETS[0]) / 100 + normal(SHAPES[0], 1)), LEFT @ core @ RIGHT.T]


def parts(table, kernel):
    """Each band without its first column, whose gradient stays large, and then the kernel."""
    return [*tf.split(table[:, 1:], len(BANDS)), kernel]


def run(optimizer):
    """For each part, how far it has moved, and its largest step after the first hundred."""
    zeros = [np.zeros(shape, "float32") for shape in SHAPES]
    weights = make_variables(zeros, "float32", ["body/embeddings", "head/kernel"])
    optimizer.build(weights)
    noise = tf.Variable(NOISE)

    def turn(step, largest):
        old = [tf.identity(weight.value) for weight in weights]
        optimizer.apply(gradients(step, noise.value(), *old), weights)
        changes = parts(*(weight.value - x for weight, x in zip(weights, old, strict=True)))
        sizes = tf.stack([tf.reduce_max(tf.abs(change)) for change in changes])
        return step + 1, tf.where(step < 100, largest, tf.maximum(largest, sizes))

    @tf.function(jit_compile=True, autograph=False)
    def train():
        return tf.while_loop(lambda step, _: step < STEPS, turn, (0, tf.zeros(len(BANDS) + 1)))[1]

    largest = train().numpy()
    return np.array([np.linalg.norm(x) for x in parts(*(w.numpy() for w in weights))]), largest


@rows(
    [name for name in NATIVE if name not in NOTHING_TO_CODE],
    quick=["AdamW"],
    always=("LAMB", "Prodigy"),
)
def test_small_state_moves_each_part_as_far_as_float32(make):
    distances, largest = run(make())
    assert np.isfinite(distances).all()
    for dtype in ("bfloat16", "int8"):
        own_distances, own_largest = run(make(state_dtype=dtype))
        for i, name in enumerate([*BANDS, "low rank"]):
            # Where there is no gradient, nothing pulls the rounding noise back.
            margin = 0.5 if name == "low rank" else 0.15
            assert own_distances[i] == pytest.approx(distances[i], rel=margin), (dtype, name)
            assert own_largest[i] <= 3 * largest[i], (dtype, name)
    optimizer = make(state_dtype="int4")
    four_distances, four_largest = run(optimizer)
    if not any(entry.storage.has_matrix_codes for entry in entries_of(optimizer)):
        np.testing.assert_array_equal(four_distances, own_distances)  # It is int8 throughout.
        return
    factored_distances, factored_largest = run(make(factored=True))
    table = slice(len(BANDS))
    for i, name in enumerate([*BANDS, "low rank"]):
        if name in ("heavy tails", "rare rows", "low rank"):
            assert factored_distances[i] == pytest.approx(distances[i], rel=0.35), name
            assert four_distances[i] == pytest.approx(factored_distances[i], rel=0.15), name
            assert max(four_largest[i], factored_largest[i]) <= 4 * largest[i], name
        else:
            # Factors cannot see that a band is small in all but one column. Such weights move less
            # far, and their noise is bounded only by the table's ordinary steps.
            assert factored_distances[i] <= 1.35 * distances[i], name
            assert four_distances[i] <= 1.35 * distances[i] + 0.15 * distances[table].max(), name
            assert max(four_largest[i], factored_largest[i]) <= 1.5 * largest[table].max(), name
