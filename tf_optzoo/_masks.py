"""Pruning masks, held inside a model's training step."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from ._engine.backends.active import Backend
from ._engine.types import Call, Inputs, Kernel, Refs, Tensor, Tensors, Variable
from ._engine.update.plan import resolved


class Masks:
    """The masks, and a second `train_function` for the model that applies them in each step.

    There they cost one pass over the weights, and hold under `steps_per_execution` and with any
    optimizer. The model's layers, constraints and saved files stay as they are.
    """

    def __init__(self, model: keras.Model, weights: Sequence[Variable]) -> None:
        self.weights = list(weights)
        self._model = model
        self._pruned = {id(weight): np.zeros(weight.shape, bool) for weight in weights}
        self._plain = model.train_function
        self._masked = self._masked_function()
        self._in_use = False

    def serves(self, model: keras.Model, weights: Sequence[Variable]) -> bool:
        same_function = model.train_function in (self._plain, self._call)
        return same_function and list(self._pruned) == [id(weight) for weight in weights]

    def attach(self) -> None:
        for pruned in self._pruned.values():
            pruned[...] = False
        self._model.train_function = self._call

    def detach(self) -> None:
        self._model.train_function = self._plain

    def use_in_next_call(self) -> None:
        if self._model.train_function != self._call:
            raise RuntimeError(
                "The model's `train_function` was replaced during `fit`, so the masks would not "
                "hold. Use one `MagnitudePruning`, with `overrides` for layers that differ."
            )
        self._in_use = True

    def _call(self, *arguments: Any) -> Any:
        # A `fit` that raises never detaches. Later training without the callback must be plain.
        in_use, self._in_use = self._in_use, False
        return (self._masked if in_use else self._plain)(*arguments)

    def grow(self, sparsities: Sequence[float]) -> None:
        for weight, sparsity in zip(self.weights, sparsities, strict=True):
            pruned = self._pruned[id(weight)].reshape(-1)
            count = round(sparsity * pruned.size)
            if count > np.count_nonzero(pruned):
                magnitudes = np.where(pruned, np.float32(-1), np.abs(weight.numpy()).reshape(-1))
                pruned[np.argpartition(magnitudes, count - 1)[:count]] = True
        self._send([~pruned for pruned in self._pruned.values()])

    def applied(self, weight: Variable, value: np.ndarray) -> np.ndarray:
        return np.where(self._pruned.get(id(weight), False), np.zeros_like(value), value)

    def apply(self) -> None:
        for weight in self.weights:
            weight.assign(self.applied(weight, weight.numpy()))

    def sparsity(self) -> float:
        masks = self._pruned.values()
        return float(sum(map(np.count_nonzero, masks)) / sum(mask.size for mask in masks))

    def _function_of(self, step: Callable[..., Any]) -> Callable[..., Any]:
        """Return the `train_function` that Keras would make if the `train_step` were `step`."""
        with self._as_train_step(step):
            self._model.make_train_function(force=True)
        function, self._model.train_function = self._model.train_function, self._plain
        if keras.backend.backend() == "torch":  # Keras 3.12 looks the step up at each call there.
            return self._as_train_step(step)(function)
        return function

    @contextlib.contextmanager
    def _as_train_step(self, step: Callable[..., Any]) -> Iterator[None]:
        model, own_step = self._model, vars(self._model).get("train_step")
        model.train_step = step
        try:
            yield
        finally:
            del model.train_step
            if own_step is not None:
                model.train_step = own_step

    def _masked_function(self) -> Callable[..., Any]:
        strategy = getattr(self._model, "distribute_strategy", None)
        with strategy.scope() if strategy else contextlib.nullcontext():
            self._kept = [
                keras.Variable(np.ones(weight.shape, bool), dtype="bool", trainable=False)
                for weight in self.weights
            ]
        train_step, backend = self._model.train_step, Backend()
        # XLA masks in place. TensorFlow's own ops copy the weight, which shows at small batches.
        jit = bool(resolved(getattr(self._model.optimizer, "jit_compile", "auto")))
        pairs = zip(self.weights, self._kept, strict=True)
        calls = [Call(Kernel(_mask), {"weight": w, "kept": k}, Inputs(), jit) for w, k in pairs]

        @Backend.untransformed
        def mask() -> None:
            backend.run_all(calls)

        def step(data: Any) -> Any:
            logs = train_step(data)
            mask()
            return logs

        return self._function_of(step)

    def _send(self, kept: list[np.ndarray]) -> None:
        for variable, value in zip(self._kept, kept, strict=True):
            variable.assign(value)


class JaxMasks(Masks):
    """JAX would compile the masks in as constants, so they travel with the step's state."""

    def _masked_function(self) -> Callable[..., Any]:
        positions = {id(v): i for i, v in enumerate(self._model.trainable_variables)}
        train_step = self._model.train_step
        run: Callable[..., Any]

        def masked(state: Any, masks: list[Tensor]) -> Any:
            values = list(state[0])
            for weight, kept in zip(self.weights, masks, strict=True):
                values[positions[id(weight)]] = _keep(kept, values[positions[id(weight)]])
            return (values, *state[1:])

        def step(state: Any, data: Any) -> Any:
            logs, new_state = train_step(state[:-1], data)
            return logs, (*masked(new_state, state[-1]), state[-1])

        def mask_each_step(state: Any, iterator: Any) -> Any:
            logs, (*state, self._kept) = run((*state, self._kept), iterator)
            return logs, tuple(state)

        def mask_afterwards(state: Any, iterator: Any) -> Any:
            logs, state = self._plain(state, iterator)
            return logs, run(state, self._kept)

        # With these two, Keras fixes the structure of the state.
        if keras.distribution.distribution() is not None or keras.config.is_nnx_enabled():
            run = Backend.compile_function(masked, donate_first=True)
            return mask_afterwards
        run = self._function_of(step)
        return mask_each_step

    def _send(self, kept: list[np.ndarray]) -> None:
        self._kept = [ops.convert_to_tensor(value) for value in kept]


def _mask(refs: Refs, inputs: Inputs) -> Tensors:
    refs["weight"].write(_keep(refs["kept"].read(), refs["weight"].read()))
    return {}


def _keep(kept: Tensor, weight: Tensor) -> Tensor:
    return ops.where(kept, weight, ops.zeros((), weight.dtype))
