"""Kernels as plain PyTorch ops, outside autograd."""

from typing import Any

import torch

from .plain_backend import Call, PlainBackend
from .types import Tensor, Tensors


class TorchBackend(PlainBackend):
    def evaluate(self, call: Call, values: Tensors) -> tuple[Tensors, Tensors]:
        with torch.no_grad():
            written, outputs = super().evaluate(call, values)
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
