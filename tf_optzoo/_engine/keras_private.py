"""Every private name of Keras that the package relies on. A test fails when one moves."""

import types
from collections.abc import Hashable, Sequence
from typing import Any

import keras
from keras.src.backend.common.stateless_scope import in_stateless_scope
from keras.src.trainers.trainer import model_supports_jit

from .types import Variable

__all__ = ["in_stateless_scope"]

# mypy takes this name as true. It sees Keras' classes as `Any`, and would let a class that
# derives from `Any` take any argument.
MYPY = False
if MYPY:

    class _Optimizer:
        built: bool
        add_variable: Any
        stateless_apply: Any

        @property
        def variables(self) -> list[Variable]: ...

        def __init__(self, *args: Any, **kwargs: Any) -> None: ...

        def __getattr__(self, name: str) -> Any: ...
else:
    _Optimizer = keras.optimizers.Optimizer


def layout_of(variable: Variable) -> Any:
    """The variable's sharding under `keras.distribution`, or `None`."""
    return getattr(variable, "_layout", None)


def all_layers(model: keras.Layer) -> list[keras.Layer]:
    """The model and the layers in it at any depth, each before those that it holds."""
    return list(model._flatten_layers())


def xla_is_usable() -> bool:
    """Whether Keras would compile a model here. It does not on Metal, or for op determinism."""
    return model_supports_jit(types.SimpleNamespace(_flatten_layers=list))


def path_in_file(store: Any) -> str:
    """Where in a weights file `store` is. It is empty unless the file holds a model too."""
    return getattr(store, "_h5_entry_path", None) or ""


def name_in_file(store: Any) -> str:
    """The name of the object that wrote `store`, if the file has it."""
    return str(getattr(getattr(store, "_h5_entry_group", None), "attrs", {}).get("name", ""))


def key_of(optimizer: keras.Optimizer, variable: Variable) -> Hashable:
    """What identifies a variable. A replica's copy has the key of the whole."""
    return optimizer._var_key(variable)


def counter_of(optimizer: keras.Optimizer) -> Variable:
    """The variable that schedules read. Keras counts calls of `apply` in it; we count updates."""
    return optimizer._iterations


def default_variables(optimizer: keras.Optimizer) -> list[Variable]:
    """The variables that `apply` updates when it is given none."""
    return optimizer._trainable_variables


def set_default_variables(optimizer: keras.Optimizer, variables: Sequence[Variable]) -> None:
    optimizer._trainable_variables = list(variables)
    # Subclasses in Keras' style find their slots through this.
    places = optimizer._trainable_variables_indices
    for variable in variables:
        places.setdefault(key_of(optimizer, variable), len(places))


def list_as_state(optimizer: keras.Optimizer, variable: Variable) -> None:
    """Add to `optimizer.variables` something that `add_variable` cannot make."""
    optimizer._track_variable(variable)


def stored_rate(optimizer: keras.Optimizer) -> Any:
    """The learning rate as it is kept: a variable, a schedule or a callable."""
    return optimizer._learning_rate


def replace_rate(optimizer: keras.Optimizer, rate: Any) -> None:
    if isinstance(optimizer._learning_rate, keras.Variable):
        optimizer._untrack_variable(optimizer._learning_rate)
    optimizer._learning_rate = rate


def decay_exclusions(optimizer: keras.Optimizer) -> tuple[set[Hashable], list[str]]:
    """The keys and the patterns that one of Keras' own optimizers excludes from decay."""
    pattern = getattr(optimizer, "_exclude_from_weight_decay_pattern", None)
    keys = set(getattr(optimizer, "_exclude_from_weight_decay", ()))
    return keys, [pattern.pattern] if pattern else []


class KerasOptimizer(_Optimizer):
    """Keras' base class, without its tracking of attributes."""

    def __setattr__(self, name: str, value: Any) -> None:
        # Keras and TensorFlow would adopt any variable that an attribute reaches as state.
        object.__setattr__(self, name, value)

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


class BeforeCheckpointSave(keras.callbacks.ModelCheckpoint):
    """`ModelCheckpoint`, with a hook around each save."""

    def _save_model(self, *args: Any, **kwargs: Any) -> None:
        with self._while_saving():
            super()._save_model(*args, **kwargs)

    def _while_saving(self) -> Any:
        raise NotImplementedError


def producers_of(tensor: keras.KerasTensor) -> tuple[keras.Operation, list[keras.KerasTensor]]:
    """The operation that gave a functional model's tensor, and the tensors that it took."""
    operation, node, _ = tensor._keras_history
    return operation, operation._inbound_nodes[node].input_tensors
