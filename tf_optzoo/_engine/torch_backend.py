"""Kernels as plain PyTorch ops, outside autograd."""

from collections.abc import Hashable
from typing import Any

import torch

from .plain_backend import Body, PlainBackend, run_on_values
from .types import Tensor, Tensors


class TorchBackend(PlainBackend):
    def evaluate(
        self, key: Hashable, body: Body, values: Tensors, inputs: Tensors, jit: bool
    ) -> tuple[Tensors, Tensors]:
        with torch.no_grad():
            written, outputs = run_on_values(body, values, inputs)
            # Assignment is in place here, so a result must not be another variable's memory.
            live = {id(value) for value in values.values()}
            written, outputs = (
                {
                    name: value.clone() if id(value) in live else value
                    for name, value in part.items()
                }
                for part in (written, outputs)
            )
        return written, outputs

    @staticmethod
    def as_gradient(value: Any, dtype: str) -> Tensor:
        return PlainBackend.as_gradient(value, dtype).detach().to_dense()
