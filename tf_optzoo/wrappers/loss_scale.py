import contextlib
import types
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from .._engine.backend import Backend
from .._engine.types import Tensor, Variable

_STATE = ("dynamic_scale", "step_counter")


@keras.saving.register_keras_serializable(package="tf_optzoo")
class LossScaleOptimizer(keras.optimizers.LossScaleOptimizer):
    """Keras' dynamic loss scaling, but an overflow on any replica lowers the scale.

    Keras' own looks at the first replica only. It takes the same arguments.
    """

    def __init__(
        self, inner_optimizer: keras.optimizers.Optimizer, *args: Any, **kwargs: Any
    ) -> None:
        super().__init__(inner_optimizer, *args, **kwargs)
        self._backend = Backend()
        self._loaded = types.SimpleNamespace()  # State that waits for the build.

    @Backend.untransformed
    def check_finite(self, grads: Sequence[Tensor]) -> Tensor:
        values = [g.values if Backend.is_sparse(g) else g for g in grads if g is not None]
        overflows = ops.cast(ops.logical_not(super().check_finite(values)), "float32")
        return self._backend.sum_over_replicas([overflows], [False])[0] == 0

    def evaluation_weights(self) -> contextlib.AbstractContextManager[None]:
        """The inner optimizer's `evaluation_weights()`."""
        return self.inner_optimizer.evaluation_weights()

    def build(self, var_list: Sequence[Variable]) -> None:
        if self.built:  # Layers were thawed: the scale stays.
            self.inner_optimizer.build(var_list)
            return
        super().build(var_list)
        with self._backend.outside_trace():
            for name, value in vars(self._loaded).items():
                getattr(self, name).assign(value)

    def save_own_variables(self, store: Any) -> None:
        # The inner optimizer saves its own state, by name.
        for name in _STATE:
            value = getattr(self, name).numpy() if self.built else getattr(self._loaded, name, None)
            if value is not None:
                store[name] = value

    def load_own_variables(self, store: Any) -> None:
        for name in set(_STATE) & set(store.keys()):
            if self.built:
                getattr(self, name).assign(store[name])
            else:
                setattr(self._loaded, name, np.array(store[name]))
