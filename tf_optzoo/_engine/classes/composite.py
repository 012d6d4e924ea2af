"""Optimizers that hand the gradients to other optimizers."""

import inspect
from collections.abc import Sequence
from typing import Any

import keras

from ..options.checks import deserialize, invalid, shown
from ..options.declaration import KERAS_ARGUMENTS
from ..types import Tensor, Variable
from .base import Base, inner_optimizers
from .configurable import state_of
from .optimizer import Optimizer

_OPTIONS = frozenset(Optimizer.declaration.fields) - {"name"}


def as_optimizer(name: str, value: Any) -> keras.optimizers.Optimizer:
    """Accept an optimizer, its config, or the name of one of Keras'."""
    if isinstance(value, dict):
        value = deserialize(value)
    if isinstance(value, str):
        value = keras.optimizers.get(value)
    if not isinstance(value, keras.optimizers.Optimizer):
        raise TypeError(f"`{name}` must be a Keras 3 optimizer. Received: {name}={shown(value)}")
    if isinstance(value, keras.optimizers.LossScaleOptimizer):
        raise invalid(name, "an optimizer without loss scaling, which goes outermost", value)
    return value


def build_inner(inner: keras.optimizers.Optimizer, variables: Sequence[Variable]) -> None:
    # Keras' own would make their slots a second time.
    if isinstance(inner, Base) or not inner.built:
        inner.build(list(variables))


def owners_inside(wrapper: Any, name: str) -> list[keras.optimizers.Optimizer]:
    """The optimizers within `wrapper`, at any depth, that have the hyperparameter `name`."""
    if name.startswith("_") or name in ("name", "learning_rate", "inner_optimizer"):
        return []
    owners: list[keras.optimizers.Optimizer] = []
    for inner in inner_optimizers(wrapper):
        if isinstance(inner, Base):
            owners += [inner] if name in inner.declaration.fields else owners_inside(inner, name)
        elif name in KERAS_ARGUMENTS or name in inspect.signature(type(inner).__init__).parameters:
            owners.append(inner)
    return owners


def read_inside(wrapper: Any, name: str) -> Any:
    for owner in owners_inside(wrapper, name):
        return getattr(owner, name)
    raise AttributeError(f"{type(wrapper).__name__!r} object has no attribute {name!r}")


class Composite(Base, abstract=True):
    """The hyperparameters of the inner optimizers can be given to this, read and set on it."""

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        self._for_inner = {name: value for name, value in kwargs.items() if name in _OPTIONS}
        return super()._bind(args, {n: v for n, v in kwargs.items() if n not in _OPTIONS})

    def _set_up(self) -> None:
        super()._set_up()
        for name in set(KERAS_ARGUMENTS) & vars(self).keys():  # Keras' defaults would hide them.
            delattr(self, name)
        for name, value in vars(self).pop("_for_inner").items():
            if name == "learning_rate":
                self.learning_rate = value
            else:
                self._set_inside(name, value)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not self._is_constructed:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return read_inside(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        is_own = name.startswith("_") or hasattr(type(self), name) or not self._is_constructed
        if is_own or not (name in _OPTIONS or owners_inside(self, name)):
            super().__setattr__(name, value)
        else:
            self._set_inside(name, value)

    def _set_inside(self, name: str, value: Any) -> None:
        wrapper = type(self).__name__
        if not (owners := owners_inside(self, name)):
            raise ValueError(f"`{name}` needs a tf_optzoo optimizer inside {wrapper}.")
        for owner in (owner for owner in owners if not isinstance(owner, Base)):
            if state_of(self).is_traced and getattr(owner, name) != value:
                raise ValueError(
                    f"{owner.name!r} is one of Keras' optimizers, so the compiled step holds its "
                    f"old `{name}`. Put a tf_optzoo optimizer inside {wrapper}."
                )
        for owner in owners:
            setattr(owner, name, value)

    @property
    def learning_rate(self) -> Tensor:
        return self._inner_optimizers()[0].learning_rate

    @learning_rate.setter
    def learning_rate(self, value: Any) -> None:
        first, *others = self._inner_optimizers()
        for other in others:  # The learning rates keep their ratios.
            other.learning_rate = other.learning_rate * (value / first.learning_rate)
        first.learning_rate = value

    def scale_loss(self, loss: Tensor) -> Tensor:
        return self._inner_optimizers()[0].scale_loss(loss)

    def flush(self) -> None:
        """Update with the gradients that have accumulated in the inner optimizers."""
        for inner in self._inner_optimizers():
            flush(inner)

    def exclude_from_weight_decay(
        self, var_list: Sequence[Variable] | None = None, var_names: Sequence[str] | None = None
    ) -> None:
        for inner in self._inner_optimizers():
            inner.exclude_from_weight_decay(var_list, var_names)


def flush(optimizer: keras.optimizers.Optimizer) -> None:
    if isinstance(optimizer, Optimizer | Composite):
        optimizer.flush()
    elif optimizer.gradient_accumulation_steps:
        raise ValueError(f"{optimizer.name!r} is one of Keras' optimizers, which cannot flush.")
