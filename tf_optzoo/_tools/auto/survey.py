"""What one `Auto` has found out about its variables."""

import dataclasses
import math
import weakref
from collections.abc import Hashable, Sequence
from typing import Any

import keras
import numpy as np

from ..._engine.backends.active import Backend
from ..._engine.evaluation.listening import Listener
from ..._engine.keras_private import default_variables, model_in
from ..._engine.options import selection
from ..._engine.options.checks import shown
from ..._engine.options.groups import Group, Settings
from ..._engine.state.ledger import Entry
from ..._engine.state.needs import SMALLEST_CODED
from ..._engine.state.optimizer_state import OptimizerState
from ..._engine.types import Variable
from . import adaptation, pretrained, rates, roles
from .cost import block_for

UNSEEN = -1.0


def share_of(entry: Entry) -> float:
    """What the slot `pretrained` holds: `UNSEEN`, 0 if fresh, or else `rates.pretrained_share`."""
    return float(np.max(entry.slots["pretrained"].numpy(), initial=UNSEEN))


class Survey(Listener):
    """Roles follow from layers and shapes, so a rebuilt model has the same. What follows from the
    weights' values is kept in a slot, and so is saved.

    Attributes:
        heads: The number of output layers, which is fixed at the first build.
    """

    def __init__(self, optimizer: Any, state: OptimizerState) -> None:
        self._optimizer, self._state = optimizer, state
        self._parts: dict[Hashable, tuple[Variable, roles.Part]] = {}
        self.compiled_in: Any = lambda: None
        self.heads, self._loads = 1, 0

    def after_compile(self, model: keras.Model) -> None:
        self.compiled_in = weakref.ref(model)

    def before_training(self, model: keras.Model, in_fit: bool) -> None:
        """On JAX, state cannot be added during a step, so unfrozen layers must join now."""
        optimizer = self._optimizer
        if Backend.passes_state_in and optimizer.built and self.compiled_in() is model:
            known, now = default_variables(optimizer), model.trainable_variables
            if list(map(id, known)) != list(map(id, now)) and roles.holds_any(model, known):
                optimizer.build(now)

    def before_epoch(self) -> None:
        self.look_at_weights()

    def before_update(self) -> None:
        if self._loads != self._state.held.loads or not self._state.has_kernels:
            self.look_at_weights()

    # Roles.

    def _model_of(self, variables: Sequence[Variable]) -> keras.Layer | None:
        known = model_in("train_step"), model_in("fit"), self.compiled_in()
        return next((x for x in known if x is not None and roles.holds_any(x, variables)), None)

    def _part(self, variable: Variable) -> roles.Part:
        return self._parts[self._state.key(variable)][1]

    def add(self, variables: Sequence[Variable]) -> None:
        model = self._model_of(variables)
        if not self._optimizer.built:
            self.heads = roles.count_heads(variables, model)
            self._check_names(model.weights if model else variables)
        for variable, part in zip(variables, roles.parts_of(variables, model), strict=True):
            own = part if (part.head or 0) < self.heads else dataclasses.replace(part, head=None)
            self._parts.setdefault(self._state.key(variable), (variable, own))

    def _check_names(self, variables: Sequence[Variable]) -> None:
        given = self._optimizer.pretrained
        is_frozen = (named := selection.members(given)) and not any(v.trainable for v in named)
        is_checked = isinstance(given, str | tuple) and variables and not is_frozen
        if is_checked and not any(selection.select(given, variables)):
            raise selection.nothing_matched(f"`pretrained={shown(given)}`", variables)

    def groups(self) -> list[Group]:
        alike: dict[tuple[Any, ...], list[Variable]] = {}
        for variable, part in self._parts.values():
            alike.setdefault(tuple(self._fields(part).items()), []).append(variable)
        return [Group(chosen, **dict(fields), required=False) for fields, chosen in alike.items()]

    def _fields(self, part: roles.Part) -> dict[str, Any]:
        if part.role in ("bias", "norm"):
            return {"layer_adaptation": False, "weight_decay": 0.0}
        if (matrix := part.matrix) is None or 0 in matrix.shape or part.role in ("table", "other"):
            return {"layer_adaptation": False}
        # Muon's momentum would stay in float32.
        is_too_large = self._optimizer.memory == "low" and math.prod(matrix.shape) >= SMALLEST_CODED
        return {
            "layer_adaptation": part.role == "matrix" and not is_too_large,
            "matrix_axes": (matrix.inputs, matrix.outputs),
            "matrix_parts": matrix.parts,
            "matrix_block": block_for(part.inputs, part.outputs, part.positions),
        }

    def treated(self, variable: Variable, settings: Settings) -> Settings:
        """The settings that the groups have given, with the rate and decay that follow."""
        decays = settings.weight_decay is None and self._optimizer.weight_decay is None
        own = rates.treatment(self._part(variable), settings.matrix, decays)
        return dataclasses.replace(settings, treatment=own)

    # Pretrained layers.

    def look_at_weights(self) -> None:
        """Mark the pretrained variables. That is final at each one's first update."""
        state, ledger = self._state, self._state.ledger
        with state.backend.outside_trace():
            has_loaded, self._loads = self._loads != state.held.loads, state.held.loads
            started = ledger.progress.read("started")
            entries = [entry for entry in ledger.in_model_order if "pretrained" in entry.slots]
            # Another algorithm's state has no marks, and all its weights look trained by now.
            inherited = {e for e in entries if has_loaded and started[e.row] and share_of(e) < 0}
            waiting = inherited | {entry for entry in entries if not started[entry.row]}
            if not waiting:
                return
            if inherited:
                adaptation.settle(ledger.state_of("rule"))
            given, variables = self._optimizer.pretrained, [entry.variable for entry in entries]
            given = False if inherited and given is None else given
            parts, model = list(map(self._part, variables)), self._model_of(variables)
            verdicts = pretrained.pretrained_among(given, variables, parts, model)
            for entry, part, is_trained in zip(entries, parts, verdicts, strict=True):
                if entry in waiting:
                    _mark(entry, part, is_trained or part.role == "lora")


def _mark(entry: Entry, part: roles.Part, is_trained: bool) -> None:
    slot, share = entry.slots["pretrained"], 0.0
    if is_trained:
        values = pretrained.values_of(entry.variable)
        share = rates.pretrained_share(part, np.linalg.norm(values) / math.sqrt(values.size or 1))
    Backend.assign_everywhere(slot, np.full(slot.shape, share, entry.dtype))
