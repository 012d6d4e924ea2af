"""The two kinds of gradient clipper: of each tensor, and of all of them together."""

import dataclasses
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import keras
from keras import ops

from .backend import Backend
from .ledger import compute_dtype
from .norms import norm
from .types import Slot, Tensor, Tensors, Variable


class Clipper:
    """A serializable gradient transformation. Subclasses are dataclasses."""

    needs_weights: ClassVar[bool] = False

    @Backend.untransformed
    def __call__(
        self, gradients: Sequence[Tensor], variables: Sequence[Variable] | None = None
    ) -> list[Tensor]:
        """Return the clipped gradients. `None` passes through, and sparse stays sparse."""
        name = type(self).__name__
        if Backend.replica_count() > 1:
            raise RuntimeError(
                f"{name} was called in a replica, where it would clip one share of the gradient. "
                f"Pass `clipping=[{name}(...)]` to the optimizer, which clips the sum."
            )
        gradients = list(gradients)
        if variables is None and self.needs_weights:
            raise ValueError(f"{name} needs the weights: call it with `(gradients, variables)`.")
        weights = [None] * len(gradients) if variables is None else list(variables)
        if len(weights) != len(gradients):
            raise ValueError(f"Received {len(gradients)} gradients for {len(weights)} variables.")
        given = {
            i: Backend.as_gradient(
                g, "float64" if getattr(g, "dtype", "") == "float64" else "float32"
            )
            for i, g in enumerate(gradients)
            if g is not None
        }
        if not given:
            return gradients
        rows, values = zip(*map(_split, given.values()), strict=True)
        clipped = self._clip_all(values, [weights[i] for i in given])
        for (i, gradient), own_rows, value in zip(given.items(), rows, clipped, strict=True):
            gradients[i] = _join(own_rows, value, gradient)
        return gradients

    def _clip_all(self, gradients: Sequence[Tensor], weights: Sequence[Any]) -> list[Tensor]:
        raise NotImplementedError

    def get_config(self) -> dict[str, Any]:
        return dataclasses.asdict(self)  # type: ignore[call-overload]

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config)


def _split(gradient: Tensor) -> tuple[Tensor, Tensor]:
    dtype = compute_dtype(gradient)
    if not Backend.is_sparse(gradient):
        return None, ops.cast(gradient, dtype)
    from . import tf_sparse

    return tf_sparse.distinct_rows(gradient, dtype, pad=False)


def _join(rows: Tensor, values: Tensor, like: Tensor) -> Tensor:
    if rows is None:
        return ops.cast(values, like.dtype)
    from . import tf_sparse

    return tf_sparse.from_rows(rows, values, like)


class TensorClipper(Clipper):
    def clip(self, gradient: Tensor, weight: Tensor) -> Tensor:
        """Clip one gradient, or some rows of one. Zero must stay zero."""
        raise NotImplementedError

    def _clip_all(self, gradients: Sequence[Tensor], weights: Sequence[Any]) -> list[Tensor]:
        return [
            self.clip(
                g, ops.cast(ops.convert_to_tensor(w), g.dtype) if self.needs_weights else None
            )
            for g, w in zip(gradients, weights, strict=True)
        ]


class GlobalClipper(Clipper):
    def state(self) -> dict[str, Slot]:
        return {}

    def factor(self, global_norm: Tensor, state: Tensors) -> tuple[Tensor, Tensors]:
        """Return the factor for every gradient, and the new state."""
        raise NotImplementedError

    def _clip_all(self, gradients: Sequence[Tensor], weights: Sequence[Any]) -> list[Tensor]:
        dtype = max(map(compute_dtype, gradients))
        # An optimizer keeps the state for its clippers; one called by itself keeps its own.
        if not hasattr(self, "_variables"):
            with Backend().outside_trace():
                self._variables = {
                    name: keras.Variable(
                        ops.full(slot.shape or (), slot.initial, dtype),
                        dtype=dtype,
                        trainable=False,
                    )
                    for name, slot in self.state().items()
                }
        total = norm(ops.stack([ops.cast(norm(g), dtype) for g in gradients]))
        state = {name: ops.cast(v.value, dtype) for name, v in self._variables.items()}
        factor, state = self.factor(total, state)
        for name, value in state.items():
            self._variables[name].assign(value)
        return [g * ops.cast(factor, g.dtype) for g in gradients]
