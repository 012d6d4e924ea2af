"""The inverse square root of each matrix of a stack, from matrix products alone."""

import math
from collections.abc import Iterator

from keras import ops

from ..parts import Tensor, norm
from ._products import product

_TOLERANCE = 0.05
# Rounding may lift an eigenvalue by this factor, and the next iteration still takes it.
_MARGIN = 1.01


def inverse_root(covariance: Tensor, damping: float) -> Tensor:
    """`(covariance + damping·‖covariance‖·I)^-½`, with each eigenvalue right to within 5%."""
    identity = ops.eye(covariance.shape[1], dtype=covariance.dtype)
    scale = ops.maximum(norm(covariance, (1, 2)), 1e-30)
    damped = covariance / scale + damping * identity
    (a, b), *others = _coefficients(damping)
    inverse = factor = a * identity + b * damped
    root = product(damped, factor)
    for a, b in others:
        factor = a * identity + b * product(inverse, root)
        inverse, root = product(factor, inverse), product(root, factor)
    # Products that round by more than the damping can diverge. The diagonal then stands in.
    has_converged = ops.all(ops.abs(factor) < 2, axis=(1, 2), keepdims=True)
    diagonal = identity * ops.rsqrt(ops.sum(damped * identity, axis=2, keepdims=True))
    return ops.where(has_converged, inverse, diagonal) * ops.rsqrt(scale)


def _coefficients(damping: float) -> Iterator[tuple[float, float]]:
    """Pairs `(a, b)` whose cubics `a·x + b·x³`, in turn, take all of `[√damping, 1]` close to 1.

    Each is the cubic nearest to 1 on the interval that the one before has left.
    """
    low, high = math.sqrt(damping), math.sqrt(1 + damping)
    while low < 1 - _TOLERANCE:
        high *= _MARGIN
        scale = math.sqrt(3 / (high**2 + high * low + low**2))
        gain = 2 / (2 + low * high * (low + high) * scale**3)
        a, b = 3 * gain * scale, -gain * scale**3
        yield a, b
        low = a * low + b * low**3
        high = 2 - low
