"""`differentiation` on PyTorch."""

from collections.abc import Callable
from typing import Any

import keras
import torch

from ...types import Tensor
from .distributed import mean_over_replicas


def _gradients(scalar: Tensor, inputs: list[Tensor]) -> list[Tensor]:
    if not scalar.requires_grad:
        return [None] * len(inputs)
    return list(torch.autograd.grad(scalar, inputs, allow_unused=True))


def differentiate(function: Callable[..., Any], inputs: list[Tensor]) -> tuple[list[Tensor], Any]:
    inputs = [tensor.detach().requires_grad_() for tensor in inputs]
    with torch.enable_grad():
        scalar, results = function(inputs)
    return _gradients(scalar, inputs), keras.tree.map_structure(torch.Tensor.detach, results)


def compiled(function: Callable[..., Any], jit_compile: bool) -> Callable[..., Any]:
    return function


def weight_gradients(model: keras.Model, loss: Callable[[], Tensor]) -> list[Tensor]:
    with torch.enable_grad():
        scalar = loss()
    return _gradients(scalar, [variable.value for variable in model.trainable_variables])


def train_step(model: keras.Model, gradients_and_logs: Callable[..., Any], batch: Any) -> Any:
    with torch.no_grad():
        gradients, logs = gradients_and_logs(batch)
        # Keras' sum over processes is a hook of `backward`, which these gradients never reach.
        model.optimizer.apply(mean_over_replicas(gradients), model.trainable_variables)
    return logs


def replica_count() -> int:
    return 1
