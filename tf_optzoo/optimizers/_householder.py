"""A QR decomposition that XLA compiles as quickly for a large matrix as for a small one.

Where XLA has no library to call, as under TensorFlow, it writes out the code of its own QR once for
every 128 columns. Here the blocks of columns are turns of a loop instead.
"""

from keras import ops

from ..parts import Tensor
from ._products import product

_BLOCK = 32
# The squared length below which a column counts as zero, because its squares would underflow.
_NEGLIGIBLE = 1e-30


def orthonormalized(matrices: Tensor) -> Tensor:
    """The `Q` of each square matrix of a stack, up to the signs of its columns.

    The largest elements should be near 1.
    """
    count, size, _ = matrices.shape
    width = min(size, _BLOCK)
    blocks = -(-size // width)
    columns = ops.pad(ops.swapaxes(matrices, 1, 2), ((0, 0), (0, blocks * width - size), (0, 0)))

    def with_block(index: Tensor, q: Tensor) -> Tensor:
        block = ops.slice(columns, (0, index * width, 0), (count, width, size))
        normals, images = _reflections(product(block, q), index * width)
        return q - product(product(q, ops.swapaxes(normals, 1, 2)), images)

    identity = ops.broadcast_to(ops.eye(size, dtype=matrices.dtype), matrices.shape)
    return ops.fori_loop(0, blocks, with_block, identity)


def _reflections(columns: Tensor, start: Tensor) -> tuple[Tensor, Tensor]:
    """The product of the reflections that make the columns triangular, as `I − normalsᵀ·images`.

    The columns are given as rows, and the first of them is column `start` of its matrix. The image
    of a normal is that normal after all later reflections. It takes its finished column's place.
    """
    count, width, size = columns.shape

    def with_column(index: Tensor, carried: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        normals, rows = carried
        column = ops.slice(rows, (0, index, 0), (count, 1, size))
        normal = _normal(column, ops.arange(size, dtype="int32") - (start + index))
        rows = rows - ops.sum(rows * normal, axis=2, keepdims=True) * normal
        is_new = ops.arange(width, dtype="int32")[:, None] == index
        return ops.where(is_new, normal, normals), ops.where(is_new, normal, rows)

    return ops.fori_loop(0, width, with_column, (columns, columns))


def _normal(column: Tensor, depth: Tensor) -> Tensor:
    """The `v` for which `I − v·vᵀ` clears the column wherever its `depth` is above zero."""
    x = column * ops.cast(depth >= 0, column.dtype)
    length = ops.sqrt(ops.sum(x * x, axis=2, keepdims=True))
    x = x + ops.cast(depth == 0, x.dtype) * ops.where(x < 0, -length, length)
    square = ops.sum(x * x, axis=2, keepdims=True)
    return ops.where(square > _NEGLIGIBLE, x * ops.rsqrt(square / 2), ops.zeros_like(x))
