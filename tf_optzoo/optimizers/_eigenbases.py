"""SOAP's bases. Tensors and bases here have a leading axis that counts matrices."""

import math

import keras
import numpy as np
from keras import ops

from ..parts import Tensor, ratio_or
from ._householder import orthonormalized
from ._products import product, tensorflow_accelerator

# Above this, XLA's `eigh` takes seconds on a CPU, and minutes to compile for a TPU.
LARGEST_EXACT = 128


def _rows(x: Tensor, axis: int) -> Tensor:
    """`x` as matrices whose columns are `axis`."""
    others = math.prod(size for own, size in enumerate(x.shape) if own not in (0, axis))
    return ops.reshape(ops.moveaxis(x, axis, -1), (x.shape[0], others, x.shape[axis]))


def _transposed(x: Tensor) -> Tensor:
    return ops.swapaxes(x, 1, 2)


def rotated(x: Tensor, bases: dict[int, Tensor], back: bool = False) -> Tensor:
    for axis, basis in bases.items():
        shape = (*x.shape[:axis], *x.shape[axis + 1 :], x.shape[axis])
        rows = product(_rows(x, axis), _transposed(basis) if back else basis)
        x = ops.moveaxis(ops.reshape(rows, shape), -1, axis)
    return x


def gram(x: Tensor, axis: int) -> Tensor:
    rows = _rows(x, axis)
    return product(_transposed(rows), rows)


def _normalized(covariance: Tensor) -> Tensor:
    return ratio_or(0.0, covariance, ops.max(covariance, axis=(1, 2), keepdims=True))


def exact_basis(covariance: Tensor) -> Tensor:
    """Eigenvectors, largest eigenvalue first."""
    covariance = _normalized(covariance)
    # Without XLA, `eigh` raises on a gradient that is not finite, even if its update is skipped.
    covariance = ops.where(ops.isfinite(covariance), covariance, ops.zeros_like(covariance))
    values, vectors = ops.eigh(covariance)
    # One gradient leaves a null space, whose basis the authors' code leaves to rounding. Fixing
    # it by a graded diagonal gives the same run on any number of replicas.
    null = vectors * ops.cast(values <= 1e-5 * values[:, -1:], vectors.dtype)[:, None, :]
    projector = product(null, _transposed(null))
    grades = ops.convert_to_tensor(np.linspace(1, 2, covariance.shape[1]), covariance.dtype)
    return ops.flip(ops.eigh(covariance - product(projector * grades, projector))[1], axis=2)


def power_step(
    covariance: Tensor, basis: Tensor, first: Tensor, is_compiled: bool
) -> tuple[Tensor, Tensor]:
    """A basis nearer to the eigenvectors, and where each of its directions was before."""
    size, dtype = basis.shape[1], basis.dtype
    start = ops.cast(first, dtype) * ops.eye(size, dtype=dtype)
    basis = ops.where(first, start, basis)
    # The shift settles the null space of the first gradient.
    image = product(_normalized(covariance), basis) + 1e-3 * start
    order = ops.cast(ops.argsort(-ops.sum(basis * image, axis=1), axis=1), "int32")
    image = reordered(image, order, 2)
    # TensorFlow's own QR is slow to compile, and without XLA it runs in the host's memory.
    if (is_compiled and keras.backend.backend() == "tensorflow") or tensorflow_accelerator():
        return orthonormalized(image), order
    return ops.qr(image)[0], order


def reordered(x: Tensor, order: Tensor, axis: int) -> Tensor:
    return ops.stack([ops.take(x[i], order[i], axis - 1) for i in range(x.shape[0])])
