"""Every private name of Keras that the package relies on. A test fails when one moves."""

from collections.abc import Hashable, Sequence
from typing import Any

import keras

from .types import Variable


def layout_of(variable: Variable) -> Any:
    """The variable's sharding under `keras.distribution`, or `None`."""
    return getattr(variable, "_layout", None)


def all_layers(model: keras.Layer) -> list[keras.Layer]:
    """The model and the layers in it, at any depth."""
    return list(model._flatten_layers())


def across_loss_scaler(store: Any) -> Any:
    """The place in a weights file that this optimizer has with, or without, a loss scaler.

    `compile` adds the scaler by the global dtype policy, which may differ from save to load.
    """
    path, nested = getattr(store, "_h5_entry_path", None), "/inner_optimizer"
    if not path:
        return {}
    return store.get(path.removesuffix(nested) if path.endswith(nested) else path + nested)


def stored_rate(optimizer: keras.optimizers.Optimizer) -> Any:
    """The learning rate as it is kept: a variable, a schedule or a callable."""
    return optimizer._learning_rate


class KerasOptimizer(keras.optimizers.Optimizer):
    """Keras' base class, with its private state behind names of ours."""

    _learning_rate: Any

    def __setattr__(self, name: str, value: Any) -> None:
        # Keras and TensorFlow would adopt any variable that an attribute reaches as state.
        object.__setattr__(self, name, value)

    @property
    def _counter(self) -> Variable:
        """The variable that schedules read. It counts updates here, not calls of `apply`."""
        return self._iterations

    @property
    def _default_variables(self) -> list[Variable]:
        """The variables that `apply` updates when it is given none."""
        return self._trainable_variables

    def _set_default_variables(self, variables: Sequence[Variable]) -> None:
        self._trainable_variables = list(variables)

    def _key(self, variable: Variable) -> Hashable:
        return self._var_key(variable)

    def _replace_rate(self, rate: Variable) -> None:
        self._untrack_variable(self._learning_rate)
        self._learning_rate = rate

    @property
    def _model_variables_moving_average(self) -> list[Variable]:
        """What `keras.callbacks.SwapEMAWeights` reads."""
        return self._swappable_averages()

    def _swappable_averages(self) -> list[Variable]:
        raise AttributeError("This optimizer keeps no moving average of its own.")


class WithoutKerasDecay:
    """Mixed into one of Keras' own optimizers, this turns off its weight decay."""

    def _apply_weight_decay(self, variables: Sequence[Variable]) -> None:
        return

    def _key(self: Any, variable: Variable) -> Hashable:
        return self._var_key(variable)


class BeforeCheckpointSave(keras.callbacks.ModelCheckpoint):
    """`ModelCheckpoint`, with a hook around each save."""

    def _save_model(self, *args: Any, **kwargs: Any) -> None:
        with self._while_saving():
            super()._save_model(*args, **kwargs)

    def _while_saving(self) -> Any:
        raise NotImplementedError
