"""How a tensor is cut into runs of neighbouring elements, each of which has one scale."""

import math
from dataclasses import dataclass
from typing import ClassVar

from keras import ops

from ..types import Shape, Slot, Tensor


@dataclass(frozen=True)
class Blocks:
    """The geometry of a code's blocks.

    Attributes:
        kept_axes: The number of leading axes that no block crosses.
        count: The number of blocks that the other axes are cut into.
    """

    kept_axes: int
    count: int

    shortest: ClassVar[int] = 128  # Unless the axes are shorter. The longest is twice that.
    per_byte: ClassVar[int] = 1  # A block's length is a multiple of this.

    @classmethod
    def fitted(cls, shape: Shape, least_kept_axes: int) -> tuple[int, int]:
        """`kept_axes` and `count` for this shape, with no padding if that can be."""
        long_enough = (i for i in range(len(shape)) if math.prod(shape[i:]) >= cls.shortest)
        kept_axes = max((least_kept_axes, *long_enough))
        width = math.prod(shape[kept_axes:])
        fewest = math.ceil(width / (2 * cls.shortest))
        counts = range(fewest, width // cls.shortest + 1)
        return kept_axes, next((n for n in counts if width % (n * cls.per_byte) == 0), fewest)

    def _padded_width(self, shape: Shape) -> int:
        width = math.prod(shape[self.kept_axes :])
        return width + -width % (self.count * self.per_byte)

    def _per_block(self, shape: Shape, initial: float, each: Shape = ()) -> Slot:
        """Declares a number for each block, or an array of the shape `each`."""
        own = (self.count, *each)
        axes = (*range(self.kept_axes), *[None] * len(own))
        return Slot(initial, (*shape[: self.kept_axes], *own), axes)

    def _leading(self, shape: Shape) -> Shape:
        # A sparse gradient has an unknown number of rows.
        return (-1, *shape[1 : self.kept_axes]) if self.kept_axes else ()

    def _cut(self, x: Tensor) -> Tensor:
        shape = tuple(x.shape)
        leading, width = self._leading(shape), math.prod(shape[self.kept_axes :])
        if spare := self._padded_width(shape) - width:
            x = ops.pad(ops.reshape(x, (*leading, width)), [(0, 0)] * len(leading) + [(0, spare)])
        return ops.reshape(x, (*leading, self.count, (width + spare) // self.count))

    def _joined(self, blocks: Tensor, shape: Shape) -> Tensor:
        width, padded = math.prod(shape[self.kept_axes :]), self._padded_width(shape)
        flat = ops.reshape(blocks, (*self._leading(shape), padded))
        return ops.reshape(flat[..., :width] if padded > width else flat, (-1, *shape[1:]))
