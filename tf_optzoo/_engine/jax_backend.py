"""Kernels under `jax.jit`. Sharding needs no code: it follows the arrays."""

import functools
from typing import Any

import jax
from keras import ops

from .plain_backend import Call, PlainBackend, run_on_values
from .types import Tensor, Tensors


class JaxBackend(PlainBackend):
    def evaluate(self, call: Call, values: Tensors) -> tuple[Tensors, Tensors]:
        if not call.jit:
            return super().evaluate(call, values)
        # No buffer is donated: the caller may still hold a weight's old array.
        if call.key not in self.compiled:
            self.compiled[call.key] = jax.jit(functools.partial(run_on_values, call.body))
        return self.compiled[call.key](values, call.inputs)

    @staticmethod
    def as_gradient(value: Any, dtype: str) -> Tensor:
        return ops.convert_to_tensor(value, None if ops.is_tensor(value) else dtype, sparse=False)
