"""Taking gradients on the active Keras backend. Only that backend's framework is imported.

- `differentiate(function, inputs)`: `function` maps the list `inputs` to a scalar and any other
  results. Returns the scalar's gradients, with `None` where there is none, and those results.
- `compiled(function, jit_compile)`: the function, traced once. `jit_compile` adds XLA on
  TensorFlow. JAX always uses XLA, and PyTorch runs the function as it is.
- `weight_gradients(model, loss)`: the gradients of `loss()` for the model's trainable variables.
  What `loss` assigns to the model's other variables and to its metrics takes effect.
- `train_step(model, gradients_and_logs, *arguments)`: the body of a `Model.train_step`, which
  gives the optimizer the gradients from `gradients_and_logs(batch)`.
- `replica_count()`: the number that Keras has divided a replica's loss by.
"""

from typing import TYPE_CHECKING, Any, NoReturn

import keras

if TYPE_CHECKING or keras.backend.backend() == "tensorflow":
    from .tensorflow import gradients as _active
elif keras.backend.backend() == "jax":
    from .jax import gradients as _active
elif keras.backend.backend() == "torch":
    from .torch import gradients as _active
else:

    class _NoGradients:
        """Lets the package be imported on a backend that is for inference only."""

        def __getattr__(self, name: str) -> Any:
            return self._refuse

        def _refuse(self, *arguments: Any) -> NoReturn:
            raise NotImplementedError(f"The {keras.backend.backend()} backend has no gradients.")

    _active = _NoGradients()

compiled = _active.compiled
differentiate = _active.differentiate
replica_count = _active.replica_count
train_step = _active.train_step
weight_gradients = _active.weight_gradients
