"""Evaluating at other weights than the trained ones, within `fit` and after it."""

from collections.abc import Iterable
from typing import Any

import keras
from keras import ops

from ..._engine.classes.base import Base, has_evaluation_weights
from ..._engine.evaluation import model_hook
from ..._engine.evaluation.averages import Averages, averages_of
from ..._engine.keras_private import all_layers
from ..._engine.options.checks import shown
from ..._engine.types import without_loss_scaler
from .choice import checked_optimizer, optimizer_for

__all__ = ["EvaluationWeights", "refresh_batch_norm"]


class EvaluationWeights(keras.callbacks.Callback):
    """Makes `fit` validate at the averages of `use_ema=True` or of Addons' wrappers.

    `ScheduleFreeAdamW`, `Neumann`, `MovingAverage` and `SWA` do so without it.

    The averages are in the model from each epoch's validation to the start of the next epoch, and
    after `fit`. List this callback before those that should see them, such as `ModelCheckpoint`.
    The trained weights are kept, in saved files too, and a later `fit` with this callback goes on
    from them exactly.

    Args:
        optimizer: The optimizer whose averages to use, for a model that keeps its own, such as a
            GAN. Defaults to `None`, which is the one that the model was compiled with.

    Example:
        >>> model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.AdamW(use_ema=True), "mse")
        >>> callbacks = [tf_optzoo.EvaluationWeights()]
        >>> _ = model.fit(np.eye(2), np.ones(2), callbacks=callbacks, verbose=0)
    """

    optimizer: keras.optimizers.Optimizer | None = None

    def __init__(self, *, optimizer: keras.optimizers.Optimizer | None = None) -> None:
        super().__init__()
        self.optimizer = checked_optimizer(optimizer)
        self._fitting = False
        self._block: Any = None
        model_hook.install()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        model_hook.install()

    def averages_asked_of(self, model: keras.Model) -> Averages | None:
        """Tell `fit` whose averages need batch normalization's statistics."""
        optimizer = optimizer_for(self, model)
        return averages_of(optimizer) if has_evaluation_weights(optimizer) else None

    def _optimizer(self) -> Base:
        optimizer = without_loss_scaler(optimizer_for(self))
        if not isinstance(optimizer, Base):
            raise ValueError(
                "`EvaluationWeights` needs a model compiled with a tf_optzoo optimizer or wrapper. "
                "If the model keeps optimizers of its own, pass one as `optimizer=`, or evaluate "
                f"inside `optimizer.evaluation_weights()`. Received: {shown(optimizer)}"
            )
        return optimizer

    def on_train_begin(self, logs: Any = None) -> None:
        self._fitting = True

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._optimizer().use_training_weights()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._optimizer().use_evaluation_weights()

    def on_train_end(self, logs: Any = None) -> None:
        self._fitting = False

    def on_test_begin(self, logs: Any = None) -> None:
        optimizer = self._optimizer()
        if self._fitting:
            optimizer.use_evaluation_weights()
        else:
            self._block = optimizer.evaluation_weights()
            self._block.__enter__()

    def on_test_end(self, logs: Any = None) -> None:
        if self._block is not None:
            self._optimizer()  # On JAX, reaching the model hands its weights back to it.
            self._block, block = None, self._block
            block.__exit__(None, None, None)

    on_predict_begin = on_test_begin
    on_predict_end = on_test_end


def refresh_batch_norm(model: keras.Model, data: Any, batch_size: int = 32) -> None:
    """Recompute the statistics of batch normalization, after averaging a model's weights.

    `fit` does this on a sample of its data. Call it after a training loop of your own, or to use
    all the data. Each statistic becomes its mean over the batches, weighted by their sizes. Frozen
    layers keep theirs.

    Args:
        model: A model that holds the weights to evaluate.
        data: An array of inputs; or a finite iterable of batches, each `x` or `(x, y, ...)`.
        batch_size: The batch size, for an array. Defaults to 32.

    Example:
        >>> model = keras.Sequential([keras.Input((4,)), keras.layers.BatchNormalization()])
        >>> tf_optzoo.refresh_batch_norm(model, np.ones((64, 4), "float32"))

    References:
        - [The implementation in PyTorch](https://github.com/pytorch/pytorch/blob/main/torch/optim/swa_utils.py)
    """
    layers = [
        layer
        for layer in all_layers(model)
        if isinstance(layer, keras.layers.BatchNormalization) and layer.trainable
    ]
    if hasattr(data, "shape"):
        batches: Iterable[Any] = (data[i : i + batch_size] for i in range(0, len(data), batch_size))
    elif isinstance(data, keras.utils.PyDataset):
        batches = (data[i] for i in range(len(data)))
    else:
        batches = data
    momenta, seen = [layer.momentum for layer in layers], 0
    try:
        for batch in batches:
            inputs = keras.tree.map_structure(
                ops.convert_to_tensor, batch[0] if isinstance(batch, tuple) else batch
            )
            size = keras.tree.flatten(inputs)[0].shape[0]
            for layer in layers:
                layer.momentum = seen / (seen + size)
            model(inputs, training=True)
            seen += size
    finally:
        for layer, momentum in zip(layers, momenta, strict=True):
            layer.momentum = momentum
    if not seen:
        raise ValueError("`data` holds no batch to compute batch-norm statistics from.")
