"""Optimizers that hand the gradients to other optimizers."""

from collections.abc import Sequence
from typing import Any

import keras

from .base import KERAS_ARGUMENTS, Base
from .hyperparameters import deserialize, invalid
from .optimizer import Optimizer
from .types import Tensor, Variable

_OPTIONS = frozenset(Optimizer._declaration.fields) - {"name"}


def as_optimizer(name: str, value: Any) -> keras.optimizers.Optimizer:
    """Accept an optimizer, its config, or the name of one of Keras'."""
    if isinstance(value, dict):
        value = deserialize(value, None)
    if isinstance(value, str):
        value = keras.optimizers.get(value)
    if not isinstance(value, keras.optimizers.Optimizer):
        raise TypeError(f"`{name}` must be a Keras 3 optimizer. Received: {name}={value!r}")
    if isinstance(value, keras.optimizers.LossScaleOptimizer):
        raise invalid(name, "an optimizer without loss scaling, which goes outermost", value)
    return value


def without_loss_scaler(optimizer: Any) -> Any:
    """The optimizer that was passed to `compile`, which wraps it under `mixed_float16`."""
    scaled = isinstance(optimizer, keras.optimizers.LossScaleOptimizer)
    return optimizer.inner_optimizer if scaled else optimizer


def build_inner(inner: keras.optimizers.Optimizer, variables: Sequence[Variable]) -> None:
    # Keras' own would make their slots a second time.
    if isinstance(inner, Base) or not inner.built:
        inner.build(list(variables))


class Composite(Base):
    """Options such as `clipnorm` or `groups`, given to this, are set on the inner optimizers."""

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        self._options = {name: value for name, value in kwargs.items() if name in _OPTIONS}
        return super()._bind(args, {n: v for n, v in kwargs.items() if n not in _OPTIONS})

    def _set_up(self) -> None:
        for name, value in self._options.items():
            setattr(self, name, value)
        del self._options

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _OPTIONS - {"learning_rate"} and "_saver" in vars(self):
            for inner in self._inner_optimizers():
                if not isinstance(inner, Base) and name not in KERAS_ARGUMENTS:
                    raise ValueError(
                        f"`{name}` needs a tf_optzoo optimizer inside {type(self).__name__}, and "
                        f"{inner.name!r} is not one."
                    )
                setattr(inner, name, value)
        super().__setattr__(name, value)

    @property
    def learning_rate(self) -> Tensor:
        return self._inner_optimizers()[0].learning_rate

    @learning_rate.setter
    def learning_rate(self, value: Any) -> None:
        first, *others = self._inner_optimizers()
        for other in others:  # The rates keep their ratios.
            other.learning_rate = other.learning_rate * (value / first.learning_rate)
        first.learning_rate = value

    def scale_loss(self, loss: Tensor) -> Tensor:
        return self._inner_optimizers()[0].scale_loss(loss)

    def exclude_from_weight_decay(
        self, var_list: Sequence[Variable] | None = None, var_names: Sequence[str] | None = None
    ) -> None:
        for inner in self._inner_optimizers():
            inner.exclude_from_weight_decay(var_list, var_names)
