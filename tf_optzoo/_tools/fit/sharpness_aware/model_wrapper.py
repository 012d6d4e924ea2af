"""A model that wraps another, which may have been compiled with the same optimizer."""

from typing import Any

import keras
import numpy as np

from ...._engine.types import without_loss_scaler

_KEY = "shares_optimizer"


class _SortsFirst(str):
    def __lt__(self, other: str) -> bool:
        return True

    def __gt__(self, other: str) -> bool:
        return False


class ModelWrapper(keras.Model):
    """Keeps its optimizer's state in its own part of a file.

    Keras walks attributes in sorted order, and saves an object where it first meets it. For a
    shared optimizer that would be inside `model`, where a loaded wrapper does not look. Files with
    no `_KEY` were written in that order, and are read in it.
    """

    model: keras.Model
    built: bool
    steps_by_calling = True  # So batch normalization's statistics need only a forward pass.
    _optimizer_first = False

    def __dir__(self) -> list[str]:
        first = "optimizer" if self._optimizer_first else None
        return [_SortsFirst(name) if name == first else name for name in super().__dir__()]

    def _optimizers(self) -> list[Any]:
        return [without_loss_scaler(getattr(x, "optimizer", None)) for x in (self, self.model)]

    def compile_from_config(self, config: dict[str, Any]) -> None:
        # Keras builds a loaded `model` only after its wrapper is made, and gives the optimizer
        # variables to load into only if the wrapper is built.
        self.built = self.built or self.model.built
        super().compile_from_config(config)

    def save_own_variables(self, store: Any) -> None:
        super().save_own_variables(store)
        outer, inner = self._optimizers()
        store[_KEY] = np.array(outer is not None and outer is inner)
        self._optimizer_first = True

    def load_own_variables(self, store: Any) -> None:
        self.built = self.built or self.model.built
        keys = list(store.keys())
        super().load_own_variables({key: store[key] for key in keys if key != _KEY})
        self._optimizer_first = _KEY in keys
        was_shared = _KEY in keys and bool(np.array(store[_KEY]))
        # `load_model` has compiled each with an optimizer of its own.
        if was_shared and None not in self._optimizers() and self.model.train_function is None:
            self.model.optimizer = self.optimizer
