"""`differentiation` on JAX, where variables change only inside a `StatelessScope`."""

from collections.abc import Callable
from typing import Any

import jax
import keras

from ...types import Tensor


def differentiate(function: Callable[..., Any], inputs: list[Tensor]) -> tuple[list[Tensor], Any]:
    return jax.grad(function, has_aux=True)(inputs)


def compiled(function: Callable[..., Any], jit_compile: bool) -> Callable[..., Any]:
    return jax.jit(function)


def weight_gradients(model: keras.Model, loss: Callable[[], Tensor]) -> list[Tensor]:
    trained = model.trainable_variables
    others = [*model.non_trainable_variables, *model.metrics_variables]
    unchanged = [(v, v.value) for v in [*others, *model.optimizer.variables]]

    def pure_loss(weights: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        values = [*zip(trained, weights, strict=True), *unchanged]
        with keras.StatelessScope(values, collect_losses=True):
            return loss(), [variable.value for variable in others]

    gradients, new_values = differentiate(pure_loss, [variable.value for variable in trained])
    for variable, value in zip(others, new_values, strict=True):
        variable.assign(value)
    return gradients


def train_step(
    model: keras.Model, gradients_and_logs: Callable[..., Any], state: Any, batch: Any
) -> Any:
    weights, others, optimizer_state, metrics = state
    variables = [
        *model.trainable_variables,
        *model.non_trainable_variables,
        *model.optimizer.variables,
        *model.metrics_variables,
    ]
    values = [*weights, *others, *optimizer_state, *metrics]
    with keras.StatelessScope(list(zip(variables, values, strict=True))):
        gradients, logs = gradients_and_logs(batch)
        others = [variable.value for variable in model.non_trainable_variables]
        metrics = [variable.value for variable in model.metrics_variables]
    weights, optimizer_state = model.optimizer.stateless_apply(optimizer_state, gradients, weights)
    return logs, (weights, others, optimizer_state, metrics)


def replica_count() -> int:
    return 1  # A step is written for the whole batch, however it is sharded.
