"""Pushing the singular values of each matrix of a stack towards 1, by Newton-Schulz iterations."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import keras
from keras import ops

from ..parts import Tensor, norm

# An iteration takes `x` to `a·x + b·x·xᵀ·x + c·(x·xᵀ)²·x`.
Coefficients = tuple[float, float, float]
# For each kind: a margin on the first norm, and each iteration's (a, b, c). The last one repeats.
_ITERATIONS: dict[str, tuple[float, list[Coefficients]]] = {
    "original": (1.0, [(3.4445, -4.775, 2.0315)]),
    "polar_express": (
        1.02,
        [
            (8.156555, -22.483293, 15.878770),
            (4.042930, -2.808917, 0.500018),
            (3.891668, -2.772484, 0.506065),
            (3.285754, -2.368129, 0.464490),
            (2.346541, -1.709783, 0.423236),
            (1.875, -1.25, 0.375),
        ],
    ),
    "cubic": (
        1.0,
        [
            (3.3656576, -3.3420992, 0.0),
            (2.5744352, -1.4957376, 0.0),
            (2.5368962, -1.4312570, 0.0),
            (2.4418906, -1.2764040, 0.0),
            (2.2230472, -0.9630650, 0.0),
            (1.5, -0.5, 0.0),
        ],
    ),
}
# Below this the step fades, so that a matrix whose gradients have stopped comes to rest.
_SMALLEST_NORM = 1e-20
_FAINTEST_BLOCK = 1e-15  # Of the matrix's largest element. The squares of less would vanish.
# Iterations on the Gram matrix magnify its rounding by the square of their gain. The quintic ones
# must keep their numbers, so they go back to the matrix itself sooner.
_LARGEST_GAIN = {"original": 50, "polar_express": 50, "cubic": 120}


@dataclass(frozen=True)
class NewtonSchulz:
    """The iteration, with its settings.

    Attributes:
        by_gram: Whether several in a row may work on `xᵀ·x` alone, which needs exact products.
    """

    kind: str
    count: int
    dtype: str | None
    by_gram: bool

    def __call__(self, matrices: Tensor) -> Tensor:
        _, rows, columns = matrices.shape
        if rows < columns:  # The Gram matrix of the shorter side is cheaper.
            return _turned(self(_turned(matrices)))
        if self._gram_pays(rows, columns):
            return self._on_grams(matrices, _gram, operator.matmul)
        lengths = ops.maximum(norm(matrices, (1, 2)), _SMALLEST_NORM)
        x = ops.cast(matrices / (self._margin * lengths), self.dtype or matrices.dtype)
        for a, b, c in self._iterations:
            x = a * x + x @ _higher_terms(_gram(x), b, c)
        return ops.cast(x, matrices.dtype)

    def in_blocks(self, matrices: Tensor, block: int) -> Tensor:
        """The same for each block of so many columns. The last block is filled with zeros."""
        count, rows, columns = matrices.shape
        spare = -columns % block
        x = ops.pad(matrices, [(0, 0), (0, 0), (0, spare)]) if spare else matrices
        if count == 1 and self._gram_pays(rows, block) and keras.backend.backend() != "torch":
            # On a CPU, XLA takes longer to turn the blocks into a stack than to multiply them.
            x = self._on_grams(x, functools.partial(_grams_of_blocks, block=block), _blocks_times)
        else:
            blocks = ops.transpose(ops.reshape(x, (count, rows, -1, block)), (0, 2, 1, 3))
            blocks = ops.reshape(self(ops.reshape(blocks, (-1, rows, block))), blocks.shape)
            x = ops.reshape(ops.transpose(blocks, (0, 2, 1, 3)), x.shape)
        return x[:, :, :columns] if spare else x

    @property
    def _margin(self) -> float:
        return _ITERATIONS[self.kind][0]

    @property
    def _iterations(self) -> list[Coefficients]:
        table = _ITERATIONS[self.kind][1]
        return [table[min(i, len(table) - 1)] for i in range(self.count)]

    def _gram_pays(self, rows: int, columns: int) -> bool:
        return self.by_gram and not self.dtype and rows > 1.5 * columns

    def _runs(self) -> list[list[Coefficients]]:
        runs: list[list[Coefficients]] = [[]]
        for each in self._iterations:
            if math.prod(a for a, _, _ in (*runs[-1], each)) > _LARGEST_GAIN[self.kind]:
                runs.append([])
            runs[-1].append(each)
        return runs

    def _on_grams(
        self, x: Tensor, grams_of: Callable[[Tensor], Tensor], times: Callable[..., Tensor]
    ) -> Tensor:
        # Without this factor, the squares could overflow or vanish.
        inverse = 1 / ops.clip(ops.max(ops.abs(x), (1, 2), keepdims=True), _SMALLEST_NORM, 1e30)
        x = x * inverse
        for number, run in enumerate(self._runs()):
            gram, scale = grams_of(x), 1.0
            identity = ops.eye(gram.shape[1], dtype=x.dtype)
            if number == 0:
                length = ops.sqrt(ops.sum(gram * identity, (1, 2), keepdims=True))
                least = ops.maximum(_SMALLEST_NORM * inverse, _FAINTEST_BLOCK)
                scale = 1 / (self._margin * ops.maximum(length, least))
            x = times(x, scale * _product_of_factors(gram * scale * scale, identity, run))
        return x


def _turned(x: Tensor) -> Tensor:
    return ops.swapaxes(x, 1, 2)


def _gram(x: Tensor) -> Tensor:
    return _turned(x) @ x


def _higher_terms(gram: Tensor, b: float, c: float) -> Tensor:
    return b * gram + c * (gram @ gram) if c else b * gram


def _product_of_factors(gram: Tensor, identity: Tensor, run: Sequence[Coefficients]) -> Tensor:
    """What these iterations multiply the matrix by."""
    (a, b, c), *rest = run
    factor = a * identity + _higher_terms(gram, b, c)
    return factor @ _product_of_factors(factor @ gram @ factor, identity, rest) if rest else factor


def _block_of(x: Tensor, number: Tensor, block: int) -> Tensor:
    shape = (x.shape[0], block)
    return ops.reshape(ops.slice(x, [0, number * block], shape), shape)


def _grams_of_blocks(x: Tensor, block: int) -> Tensor:
    matrix, count = ops.squeeze(x, 0), x.shape[2] // block

    def add(i: Tensor, grams: Tensor) -> Tensor:
        own = _block_of(matrix, i, block)
        return ops.slice_update(grams, [i, 0, 0], ops.expand_dims(ops.transpose(own) @ own, 0))

    return ops.fori_loop(0, count, add, ops.zeros((count, block, block), x.dtype))


def _blocks_times(x: Tensor, factors: Tensor) -> Tensor:
    count, block, _ = factors.shape

    def multiply(i: Tensor, matrix: Tensor) -> Tensor:
        factor = ops.reshape(ops.slice(factors, [i, 0, 0], (1, block, block)), (block, block))
        return ops.slice_update(matrix, [0, i * block], _block_of(matrix, i, block) @ factor)

    return ops.expand_dims(ops.fori_loop(0, count, multiply, ops.squeeze(x, 0)), 0)
