"""The active Keras backend's side of the engine. Only that backend's framework is imported."""

from typing import TYPE_CHECKING

import keras

if TYPE_CHECKING or keras.backend.backend() == "tensorflow":
    from .tensorflow.backend import TensorFlowBackend as _Backend
elif keras.backend.backend() == "jax":
    from .jax.backend import JaxBackend as _Backend
elif keras.backend.backend() == "torch":
    from .torch.backend import TorchBackend as _Backend
else:
    from .plain import PlainBackend as _Backend

Backend = _Backend
is_variable = Backend.is_variable
