"""Norms that neither overflow nor underflow on the way."""

from keras import ops

from .types import Tensor


def norm(x: Tensor, axis: tuple[int, ...] | None = None) -> Tensor:
    """The L2 norm over `axis`, whose dimensions are kept, or over everything."""
    keep = axis is not None
    if axis == ():
        return ops.abs(x)
    scale = ops.clip(ops.max(ops.abs(x), axis, keepdims=keep, initial=0.0), 1e-30, 1e30)
    return scale * ops.sqrt(ops.sum(ops.square(x * (1 / scale)), axis, keepdims=keep))


def unit_norms(x: Tensor) -> Tensor:
    """The norm of each output unit's weights: one index of the last axis."""
    return norm(x, tuple(range(len(x.shape) - 1)))


def ratio_or(default: float, numerator: Tensor, denominator: Tensor) -> Tensor:
    """`numerator / denominator`, or `default` where the denominator is zero."""
    zero = denominator == 0
    one = ops.ones_like(denominator)
    return ops.where(zero, default * one, numerator / ops.where(zero, one, denominator))


def shrink_factor(size: Tensor, limit: Tensor) -> Tensor:
    """The factor, at most 1, that brings `size` within `limit`."""
    return ops.minimum(ratio_or(1.0, limit, size), 1.0)
