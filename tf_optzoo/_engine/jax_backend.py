"""Kernels under `jax.jit`. Sharding needs no code: it follows the arrays."""

import functools
from collections.abc import Hashable
from typing import Any

import jax
from keras import ops

from .plain_backend import Body, PlainBackend, run_on_values
from .types import Tensor, Tensors


class JaxBackend(PlainBackend):
    def evaluate(
        self, key: Hashable, body: Body, values: Tensors, inputs: Tensors, jit: bool
    ) -> tuple[Tensors, Tensors]:
        if not jit:
            return run_on_values(body, values, inputs)
        # No buffer is donated: the caller may still hold a weight's old array.
        if key not in self.compiled:
            self.compiled[key] = jax.jit(functools.partial(run_on_values, body))
        return self.compiled[key](values, inputs)

    @staticmethod
    def as_gradient(value: Any, dtype: str) -> Tensor:
        return ops.convert_to_tensor(value, None if ops.is_tensor(value) else dtype, sparse=False)
