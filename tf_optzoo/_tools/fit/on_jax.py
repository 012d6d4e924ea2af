"""Masks and measures on JAX, whose compiled step sees only the state that is passed to it.

An array of ours rides in that state as a pair with one of Keras' own. Keras' lists keep their
lengths, and under `keras.distribution` both halves of a pair get the same sharding.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import jax
import jax.extend.core
import keras
import numpy as np

from ..._engine.keras_private import in_stateless_scope
from ..._engine.state.report import Report
from ..._engine.types import Tensor, Variable, without_loss_scaler
from .diagnostics.meter import Meter
from .pruning.masks import Masks, keep
from .step_hook import Function, replaced

_WEIGHTS, _OPTIMIZER = 0, 2  # The places of these lists in the state.


def _current_trace() -> object:
    name = "get_opaque_trace_state"  # Older releases of JAX have it in `jax.core`.
    return getattr(jax.extend.core if hasattr(jax.extend.core, name) else jax.core, name)("nnx")


def _paired(state: Any, part: int, riders: dict[int, Any]) -> Any:
    arrays = [(x, riders[i]) if i in riders else x for i, x in enumerate(state[part])]
    return (*state[:part], arrays, *state[part + 1 :])


def _parted(state: Any, part: int) -> tuple[Any, dict[int, Any]]:
    riders = {i: x[1] for i, x in enumerate(state[part]) if isinstance(x, tuple)}
    arrays = [x[0] if i in riders else x for i, x in enumerate(state[part])]
    return (*state[:part], arrays, *state[part + 1 :]), riders


class JaxMasks(Masks):
    """Each mask rides with its weight."""

    def _prepare(self, model: keras.Model, optimizer: Any) -> None:
        positions = {id(v): i for i, v in enumerate(model.trainable_variables)}
        self._positions = [positions[id(weight)] for weight in self.weights]

    def _send(self, kept: list[np.ndarray]) -> None:
        is_sharded = keras.distribution.distribution() is not None
        self._riders = {
            i: jax.device_put(mask, weight.value.sharding if is_sharded else None)
            for i, weight, mask in zip(self._positions, self.weights, kept, strict=True)
        }

    def step(self, inner: Function, *arguments: Any) -> Any:
        state, masks = _parted(arguments[0], _WEIGHTS)
        logs, (weights, *rest) = inner(state, *arguments[1:])
        weights = [keep(masks[i], w) if i in masks else w for i, w in enumerate(weights)]
        return logs, _paired((weights, *rest), _WEIGHTS, masks)

    def call(self, function: Function, *arguments: Any) -> Any:
        logs, state = function(_paired(arguments[0], _WEIGHTS, self._riders), *arguments[1:])
        state, self._riders = _parted(state, _WEIGHTS)
        return logs, state


class JaxMeter(Meter):
    """In `fit`, the tallies ride with the optimizer's step count, and stay on the device.

    Nothing can ride through a loop or a conditional of the user's. From there, each update sends
    its measures to the host.
    """

    def __init__(self, optimizer: keras.optimizers.Optimizer) -> None:
        super().__init__(optimizer)
        self._riding: list[Tensor] | None = None  # The tallies' values, while the step is traced.
        self._trace = _current_trace()  # The one to which those values belong.
        self._sent: dict[int, Report] = {}

    def _tally_variables(self) -> list[Variable]:
        return [variable for tally in self.tallies for variable in vars(tally).values()]

    def take(self) -> list[Report]:
        jax.effects_barrier()
        sent, self._sent = self._sent, {}
        return [x.followed_by(sent[i]) if i in sent else x for i, x in enumerate(super().take())]

    def call(self, function: Function, *arguments: Any) -> Any:
        with self.on():
            variables = self._tally_variables()
            state = _paired(arguments[0], _OPTIMIZER, {0: [v.value for v in variables]})
            logs, state = function(state, *arguments[1:])
        state, riders = _parted(state, _OPTIMIZER)
        for variable, value in zip(variables, riders[0], strict=True):
            variable.assign(value)
        return logs, state

    def step(self, inner: Function, *arguments: Any) -> Any:
        state, riders = _parted(arguments[0], _OPTIMIZER)
        with self._riding_on(riders[0]):
            logs, state = inner(state, *arguments[1:])
            return logs, _paired(state, _OPTIMIZER, {0: self._riding})

    @contextlib.contextmanager
    def _riding_on(self, values: list[Tensor] | None) -> Iterator[None]:
        before = self._riding, self._trace
        self._riding, self._trace = values, _current_trace()
        try:
            yield
        finally:
            self._riding, self._trace = before

    def _here(self) -> contextlib.AbstractContextManager[None]:
        """Inside a conditional or a loop of the user's, nothing rides."""
        is_same = self._trace == _current_trace()
        return contextlib.nullcontext() if is_same else self._riding_on(None)

    @contextlib.contextmanager
    def _tallies_in_scope(self) -> Iterator[None]:
        """Put the tallies in the current stateless scope, and save them from its end."""
        variables = self._tally_variables()
        values = self._riding or [np.zeros(v.shape, v.dtype) for v in variables]
        for variable, value in zip(variables, values, strict=True):
            variable.assign(value)
        yield
        if self._riding is None:
            by_tally = [{n: v.value for n, v in vars(tally).items()} for tally in self.tallies]
            jax.debug.callback(self._receive, by_tally)
        else:
            self._riding = [variable.value for variable in variables]

    def _receive(self, by_tally: list[dict[str, Any]]) -> None:
        for i, report in enumerate(Report.of(**values) for values in by_tally):
            self._sent[i] = self._sent[i].followed_by(report) if i in self._sent else report

    def _replacements(self) -> Iterator[tuple[Any, str, Function]]:
        outer, core = self.optimizer, without_loss_scaler(self.optimizer)
        apply, apply_outer, apply_core = core.apply, outer.stateless_apply, core.stateless_apply

        def measured(*arguments: Any, **options: Any) -> Any:
            if not in_stateless_scope():
                return apply(*arguments, **options)
            with self._here(), self._tallies_in_scope():
                return apply(*arguments, **options)

        # A loss scaler updates in a conditional. Both its branches hand on the list of weights.
        def into_scaler(optimizer_variables: Any, grads: Any, trainable_variables: Any) -> Any:
            with self._here(), replaced(core, "stateless_apply", inside_scaler):
                with keras.StatelessScope(), self._tallies_in_scope():
                    self._count_offer()
                weights = [*trainable_variables, self._riding]
                (*weights, self._riding), own = apply_outer(optimizer_variables, grads, weights)
            return weights, own

        def inside_scaler(own: Any, grads: Any, weights: Any) -> Any:
            with self._riding_on(weights[-1]):
                weights, own = apply_core(own, grads, weights[:-1])
                return [*weights, self._riding], own

        yield core, "apply", measured
        if self.is_scaled:
            yield outer, "stateless_apply", into_scaler
