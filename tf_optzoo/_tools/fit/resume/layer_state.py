"""What layers hold outside Keras' variables."""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np

from ...._engine.backends.processes import assign_buffer
from ...._engine.keras_private import all_layers
from . import checksums, functions
from .backup_folder import Backup


def _modules_of(layer: keras.Layer) -> dict[str, Any]:
    """The PyTorch modules whose buffers are this layer's."""
    if isinstance(layer, keras.layers.TorchModuleWrapper):
        return dict(layer.module.named_modules())
    return {"": layer} if hasattr(layer, "named_buffers") else {}


def _saves_itself(layer: keras.Layer) -> bool:
    return not functions.is_from_library(type(layer).save_own_variables.__module__)


def _refusal(layer: keras.Layer, what: str) -> ValueError:
    return ValueError(
        f"`Resume` cannot back up {what} of the layer {layer.name!r}. Keep that state in a "
        "variable, a buffer or an array."
    )


def arrays(model: keras.Model) -> Iterator[tuple[str, np.ndarray]]:
    for i, layer in enumerate(all_layers(model)):
        for path, module in _modules_of(layer).items():
            if not functions.is_from_library(type(module).get_extra_state.__module__):
                raise _refusal(layer, "the result of `get_extra_state`")
            for name, buffer in module.named_buffers(recurse=False):
                yield f"buffer.{i}.{path}:{name}", checksums.to_numpy(buffer)
        if _saves_itself(layer):
            store: dict[str, Any] = {}
            layer.save_own_variables(store)
            for name, value in store.items():
                if (array := checksums.to_numpy(value)).dtype == object:
                    raise _refusal(layer, f"the entry {name!r} from `save_own_variables`")
                yield f"own.{i}.{name}", array


def restore(model: keras.Model, backup: Backup) -> None:
    """Call this before the variables are assigned, as a layer's own loading may merge some."""
    for i, layer in enumerate(all_layers(model)):
        for path, module in _modules_of(layer).items():
            for name, array in backup.within(f"buffer.{i}.{path}:").items():
                assign_buffer(module, name, array)
        if _saves_itself(layer) and (store := backup.within(f"own.{i}.")):
            layer.load_own_variables(store)


def refresh(model: keras.Model) -> None:
    """`Normalization` computes with copies of its variables."""
    for layer in all_layers(model):
        if isinstance(layer, keras.layers.Normalization):
            layer.finalize_state()
