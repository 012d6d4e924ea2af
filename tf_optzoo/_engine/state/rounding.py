"""Stochastic rounding, from random numbers that need no state."""

import math
import zlib

from keras import ops

from ..backends.active import Backend
from ..types import Shape, Tensor, Variable

# For each type: the spacing of its numbers from 1 to 2, and the finest spacing to use.
HALF_PRECISION = {"bfloat16": (2.0**-7, 2.0**-116), "float16": (2.0**-10, 2.0**-24)}
_EXPONENT_BITS = 0x7F800000
_LARGEST_POWER = 2.0**127
# Odd numbers whose bits are well mixed: those of the golden ratio, and of MurmurHash3's last step.
_GOLDEN, _FIRST_MIX, _SECOND_MIX = -0x61C88647, -0x7A143595, -0x3D4D51CB


def is_half_precision(variable: Variable) -> bool:
    return ops.dtype(variable) in HALF_PRECISION


def _mixed(x: Tensor) -> Tensor:
    x = ops.bitwise_xor(x, ops.right_shift(x, 15)) * _FIRST_MIX
    return ops.bitwise_xor(x, ops.right_shift(x, 13)) * _SECOND_MIX


def seed_of(iteration: Tensor, position: Tensor) -> Tensor:
    """The seed of one update for the variable at this `position` of the saved state."""
    return _mixed(ops.cast(iteration, "int32") * _GOLDEN) + ops.cast(position, "int32")


def uniform(seed: Tensor, name: str, rows: Tensor, row_shape: Shape) -> Tensor:
    """A number from 0 to 1 for each element of these `rows`.

    It is a hash of the seed, the slot's name and the element's place. So replicas and
    resumed runs agree on it, and it does not depend on which other rows are updated.
    """
    key = _mixed(seed * _GOLDEN + (zlib.crc32(name.encode()) >> 1))
    width = math.prod(row_shape)
    # The key joins before the broadcast, or TensorFlow would store a constant of the weight's size.
    starts = ops.cast(rows, "int32") * width * _GOLDEN + key
    bits = _mixed(starts[:, None] + ops.arange(width, dtype="int32") * _GOLDEN)
    return ops.reshape(ops.cast(bits, "float32") * 2.0**-32 + 0.5, (-1, *row_shape))


def spacing(x: Tensor, dtype: str) -> Tensor:
    """The distance between the two numbers of a half-precision `dtype` around the float32 `x`."""
    relative, finest = HALF_PRECISION[dtype]
    power = Backend.bitcast(ops.bitwise_and(Backend.bitcast(x, "int32"), _EXPONENT_BITS), "float32")
    return ops.maximum(ops.minimum(power, _LARGEST_POWER) * relative, finest)


def to_grid(x: Tensor, step: Tensor, threshold: Tensor) -> Tensor:
    """A multiple of `step`: the one above `x` if more than `threshold` of the way there.

    A threshold of 0.5 gives the nearest. A cast would not do, since XLA may leave it out.
    """
    steps = x / step
    below = ops.floor(steps)
    return (below + ops.cast(steps - below > threshold, "float32")) * step
