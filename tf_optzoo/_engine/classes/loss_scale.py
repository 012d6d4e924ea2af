"""Dynamic loss scaling that is right on several replicas."""

import contextlib
import types
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np

from ..backends.active import Backend
from ..types import Tensor, Variable
from .base import reset
from .composite import flush, owners_inside, read_inside
from .overflow import finite_everywhere

_STATE = ("dynamic_scale", "step_counter")
# Keras' constructor gives every optimizer these, and its loss scaler uses none.
_UNUSED = ("weight_decay", "clipnorm", "clipvalue", "global_clipnorm", "ema_momentum")


class LossScaleOptimizer(keras.optimizers.LossScaleOptimizer):
    """Dynamic loss scaling for float16 training that is also correct on several replicas.

    An overflow on any replica skips the update on all, and halves the scale. Keras' class of this
    name does that only around this package's optimizers, and otherwise looks at the first replica
    alone. The inner optimizer's hyperparameters can be read and set on this wrapper.

    Args:
        inner_optimizer: The optimizer to wrap.
        *args: The further arguments of Keras' class, by position.
        **kwargs: The same by name: `initial_scale` is the first scale, and `dynamic_growth_steps`
            is the number of updates without an overflow after which it doubles.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.LossScaleOptimizer(tf_optzoo.AdamW(1e-3)), loss="mse")

    References:
        - [The implementation in Keras](https://github.com/keras-team/keras/blob/master/keras/src/optimizers/loss_scale_optimizer.py)
    """

    def __init__(
        self, inner_optimizer: keras.optimizers.Optimizer, *args: Any, **kwargs: Any
    ) -> None:
        super().__init__(inner_optimizer, *args, **kwargs)
        self._backend = Backend()
        self._loaded = types.SimpleNamespace()  # State that waits for the build.
        for name in _UNUSED:
            delattr(self, name)

    def __getattr__(self, name: str) -> Any:
        return read_inside(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        owners = owners_inside(self, name) if "inner_optimizer" in vars(self) else []
        for owner in owners:
            setattr(owner, name, value)
        if not owners:
            super().__setattr__(name, value)

    def reset(self) -> None:
        """Start the inner optimizer afresh, and the scale with it."""
        reset(self.inner_optimizer)
        self._loaded = types.SimpleNamespace()
        if self.built:
            self.dynamic_scale.assign(self.initial_scale)
            self.step_counter.assign(0)

    def summary(self, print_fn: Callable[[str], Any] = print) -> None:
        """The inner optimizer's `summary()`."""
        self.inner_optimizer.summary(print_fn)

    def flush(self) -> None:
        """Update with the gradients that have accumulated in the inner optimizer."""
        flush(self.inner_optimizer)

    def check_finite(self, grads: Sequence[Tensor]) -> Tensor:
        return finite_everywhere(self, self._backend, grads)

    def evaluation_weights(self) -> contextlib.AbstractContextManager[None]:
        """The inner optimizer's `evaluation_weights()`."""
        return self.inner_optimizer.evaluation_weights()

    def build(self, var_list: Sequence[Variable]) -> None:
        if self.built:  # Layers were unfrozen: the scale stays.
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
        # Keras' own scaler saves a list, with these third and fourth. It may be an Adam's list.
        by_keras = {"step_counter": "2", "dynamic_scale": "3"}
        is_scaler = {"2", "3"} <= set(store.keys()) and np.asarray(store["2"]).dtype.kind == "i"
        for name in _STATE:
            if (key := by_keras[name] if is_scaler else name) not in store.keys():  # noqa: SIM118
                continue
            if self.built:
                getattr(self, name).assign(store[key])
            else:
                setattr(self._loaded, name, np.array(store[key]))
