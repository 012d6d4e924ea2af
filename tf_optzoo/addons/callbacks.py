"""`tfa.callbacks`: the one that is about optimizers."""

import contextlib
from collections.abc import Iterator
from typing import Any, NoReturn

import keras

from .._engine.evaluation import model_hook
from .._engine.evaluation.judge import Judge
from .._engine.keras_private import BeforeCheckpointSave
from .._engine.types import without_loss_scaler
from .._tools.fit.choice import checked_optimizer, optimizer_for
from ._missing import not_provided
from ._wrappers import AveragedOptimizerWrapper

__all__ = ["AverageModelCheckpoint"]


class AverageModelCheckpoint(BeforeCheckpointSave):
    """A `ModelCheckpoint` that saves the averaged weights of Addons' `MovingAverage` or `SWA`.

    Args:
        update_weights: Whether training goes on from the averages after each save.
        filepath: Where to save, as for `ModelCheckpoint`.
        *args: The further arguments of `ModelCheckpoint`, by position.
        optimizer: The optimizer whose averages to save, for a model that keeps its own, such as a
            GAN. Defaults to `None`, which is the one that the model was compiled with.
        **kwargs: The further arguments by name, such as `save_best_only`.

    Example:
        >>> import tf_optzoo.addons as tfa
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        >>> model.compile(tfa.optimizers.MovingAverage("adam"), loss="mse")
        >>> callbacks = [tfa.callbacks.AverageModelCheckpoint(False, "average.keras")]  # For `fit`.

    References:
        - [The implementation in TensorFlow Addons](https://github.com/tensorflow/addons/blob/master/tensorflow_addons/callbacks/average_model_checkpoint.py)
    """

    optimizer: keras.optimizers.Optimizer | None = None

    def __init__(
        self,
        update_weights: bool,
        filepath: str,
        *args: Any,
        optimizer: keras.optimizers.Optimizer | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(filepath, *args, **kwargs)
        self.update_weights = update_weights
        model_hook.install()
        self.optimizer = checked_optimizer(optimizer)

    def _optimizer(self) -> AveragedOptimizerWrapper:
        optimizer = without_loss_scaler(optimizer_for(self))
        if not isinstance(optimizer, AveragedOptimizerWrapper):
            raise TypeError(
                f"AverageModelCheckpoint needs MovingAverage or SWA. Received: {optimizer!r}"
            )
        return optimizer

    def set_model(self, model: keras.Model) -> None:
        super().set_model(model)
        self._optimizer()

    @contextlib.contextmanager
    def _while_saving(self) -> Iterator[None]:
        optimizer = self._optimizer()
        if self.update_weights:
            optimizer.assign_average_vars(self.model.trainable_weights)
        with contextlib.nullcontext() if self.update_weights else optimizer.evaluation_weights():
            Judge.of(self.model).announce_swap()
            yield


def __getattr__(name: str) -> NoReturn:
    raise not_provided("tfa.callbacks", name)
