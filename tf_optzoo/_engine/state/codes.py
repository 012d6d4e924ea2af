"""The forms in which a slot or a weight is stored in fewer bits than it is computed in.

A code turns a tensor into one or more parts. Its `threshold` is a random number for each element,
or 0.5 for the nearest value. Encoding what was decoded gives the same parts, whatever the
threshold, so an update that changes nothing stores nothing new.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from keras import ops

from ..types import Shape, Slot, Tensor
from .blocks import Blocks
from .rounding import spacing, to_grid

REMAINDER = "rounding_remainder"
_LEVELS = 127
_UNUSED = 1 / 8  # Of the levels. They would be spent on shares too small to matter.
_MARGIN = 2.0**-12  # Of a level. Decoding and encoding again errs by less.


@dataclass(frozen=True)
class Part:
    """Declares one stored variable."""

    slot: Slot
    dtype: str


@dataclass(frozen=True)
class HalfPrecision:
    dtype: str

    def names(self, name: str) -> tuple[str, ...]:
        return (name,)

    def parts(self, slot: Slot, shape: Shape, dtype: str) -> tuple[Part, ...]:
        return (Part(slot, self.dtype),)

    def decode(self, parts: Sequence[Tensor], dtype: str) -> Tensor:
        return ops.cast(parts[0], dtype)

    def encode(self, x: Tensor, threshold: Tensor) -> tuple[Tensor, ...]:
        x = ops.cast(x, "float32")
        return (ops.cast(to_grid(x, spacing(x, self.dtype), threshold), self.dtype),)


@dataclass(frozen=True)
class Compensated:
    """Kahan summation: the nearest half-precision weight, and the remainder in bfloat16."""

    dtype: str

    def names(self, name: str) -> tuple[str, ...]:
        return (name, REMAINDER)

    def decode(self, parts: Sequence[Tensor], dtype: str) -> Tensor:
        return ops.cast(parts[0], dtype) + ops.cast(parts[1], dtype)

    def encode(self, x: Tensor, threshold: Tensor) -> tuple[Tensor, ...]:
        step = spacing(x, self.dtype)
        x = to_grid(x, step / 512, threshold)  # The finest step that the remainder holds exactly.
        weight = to_grid(x, step, 0.5)
        return ops.cast(weight, self.dtype), ops.cast(x - weight, "bfloat16")


@dataclass(frozen=True)
class Blockwise(Blocks):
    """int8: the eighth root of each element's share of the largest magnitude in its block.

    That spans seven orders of magnitude. Squares need twice as many, so they take the sixteenth
    root, with the sign's bit. Zero stands for zero alone, so that a second moment never vanishes.
    The format has the scale negated.
    """

    nonnegative: bool = False

    @classmethod
    def for_shape(cls, shape: Shape, least_kept_axes: int, nonnegative: bool = False) -> Self:
        return cls(*cls.fitted(shape, least_kept_axes), nonnegative)

    def names(self, name: str) -> tuple[str, ...]:
        return (name, f"{name}.scales")

    def parts(self, slot: Slot, shape: Shape, dtype: str) -> tuple[Part, ...]:
        level = int(math.copysign(_LEVELS, slot.initial)) if slot.initial else -self._shift
        return Part(Slot(level), "int8"), Part(self._per_block(shape, abs(slot.initial)), dtype)

    def decode(self, parts: Sequence[Tensor], dtype: str) -> Tensor:
        levels, scales = parts
        level, highest = ops.cast(self._cut(levels), dtype) + self._shift, _LEVELS + self._shift
        root = ops.square(ops.abs(level) * ((1 - _UNUSED) / highest) + _UNUSED)
        root = ops.sign(level) * (ops.square(root) if self.nonnegative else root)
        share = (root * root) * (root * ops.abs(root))
        return self._joined(share * ops.abs(scales)[..., None], tuple(levels.shape))

    def encode(self, x: Tensor, threshold: Tensor) -> tuple[Tensor, ...]:
        blocks = self._cut(x)
        sizes = ops.abs(blocks)
        scales = ops.max(sizes, axis=-1)
        shares = sizes * (1 / ops.maximum(scales, 1e-37))[..., None]
        root, highest = ops.sqrt(ops.sqrt(ops.sqrt(shares))), _LEVELS + self._shift
        exact = ((ops.sqrt(root) if self.nonnegative else root) - _UNUSED) * (
            highest / (1 - _UNUSED)
        )
        offset = (1 - _MARGIN) - (1 - 2 * _MARGIN) * threshold
        levels = ops.floor(exact + (self._cut(offset) if ops.is_tensor(offset) else offset))
        levels = ops.sign(sizes if self.nonnegative else blocks) * ops.clip(
            levels, 1.0, float(highest)
        )
        return self._joined(ops.cast(levels - self._shift, "int8"), tuple(x.shape)), -scales

    @property
    def _shift(self) -> int:
        return 128 * self.nonnegative
