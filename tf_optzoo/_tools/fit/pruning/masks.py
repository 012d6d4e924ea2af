"""Pruning masks, held inside a model's training step."""

import contextlib
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from ...._engine.backends.active import Backend
from ...._engine.state import held
from ...._engine.types import Call, Inputs, Kernel, Refs, Tensor, Tensors, Variable
from ...._engine.update.plan import resolved
from ..step_hook import Addition, Function


class Masks(Addition):
    """The masks, which the training step applies after each update.

    There they cost one pass over the weights, and hold under `steps_per_execution` and with any
    optimizer. The model's layers, constraints and saved files stay as they are.
    """

    def __init__(self, model: keras.Model, optimizer: Any, weights: Sequence[Variable]) -> None:
        self.weights = list(weights)
        self._source = _source(model, optimizer, weights)
        self._pruned = {id(weight): np.zeros(weight.shape, bool) for weight in weights}
        self._prepare(model, optimizer)

    def serves(self, model: keras.Model, optimizer: Any, weights: Sequence[Variable]) -> bool:
        return list(map(id, self._source)) == list(map(id, _source(model, optimizer, weights)))

    def clear(self) -> None:
        for pruned in self._pruned.values():
            pruned[...] = False

    def grow(self, sparsities: Sequence[float]) -> None:
        for weight, sparsity in zip(self.weights, sparsities, strict=True):
            pruned = self._pruned[id(weight)].reshape(-1)
            count = round(sparsity * pruned.size)
            if count > np.count_nonzero(pruned):
                magnitudes = np.where(pruned, np.float32(-1), np.abs(weight.numpy()).reshape(-1))
                # A later `fit` finds its masks from the zeros, with no need to sort.
                if np.count_nonzero(zeros := magnitudes <= 0) == count:
                    pruned |= zeros
                else:
                    pruned[np.argpartition(magnitudes, count - 1)[:count]] = True
        self._send([~pruned for pruned in self._pruned.values()])

    def applied(self, weight: Variable, value: Tensor) -> Tensor:
        pruned = self._pruned.get(id(weight))
        return value if pruned is None else keep(ops.convert_to_tensor(~pruned), value)

    def apply(self) -> None:
        for weight in self.weights:
            weight.assign(self.applied(weight, held.read(weight, weight.dtype)))

    def sparsity(self) -> float:
        masks = self._pruned.values()
        return float(sum(map(np.count_nonzero, masks)) / sum(mask.size for mask in masks))

    def _prepare(self, model: keras.Model, optimizer: Any) -> None:
        strategy = getattr(model, "distribute_strategy", None)
        with strategy.scope() if strategy else contextlib.nullcontext():
            self._kept = [
                keras.Variable(np.ones(weight.shape, bool), dtype="bool", trainable=False)
                for weight in self.weights
            ]
        self._backend = Backend()
        # XLA masks in place. TensorFlow's own ops copy the weight, which shows at small batches.
        self._jit = bool(resolved(getattr(optimizer, "jit_compile", "auto")))

    def _send(self, kept: list[np.ndarray]) -> None:
        for variable, value in zip(self._kept, kept, strict=True):
            variable.assign(value)

    def step(self, inner: Function, *arguments: Any) -> Any:
        logs = inner(*arguments)
        self._mask_in_place()
        return logs

    @Backend.untransformed
    def _mask_in_place(self) -> None:
        pairs = zip(self.weights, self._kept, strict=True)
        variables = [{"weight": weight, "kept": kept} for weight, kept in pairs]
        self._backend.run_all([Call(Kernel(_mask), v, Inputs(), self._jit) for v in variables])


def _source(model: keras.Model, optimizer: Any, weights: Sequence[Variable]) -> list[Any]:
    return [model, optimizer, *model.trainable_variables, *weights]


def _mask(refs: Refs, inputs: Inputs) -> Tensors:
    refs["weight"].write(keep(refs["kept"].read(), refs["weight"].read()))
    return {}


def keep(kept: Tensor, weight: Tensor) -> Tensor:
    return ops.where(kept, weight, ops.zeros((), weight.dtype))
