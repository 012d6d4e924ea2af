"""Sharpness-aware minimization: a training step that takes the gradient twice."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import keras
from keras import ops

from ...._engine.backends import differentiation
from ...._engine.options import checks as check
from ...._engine.types import Tensor
from ..step_hook import compile_again
from .model_wrapper import ModelWrapper

__all__ = ["SharpnessAwareMinimization"]

_SETTINGS: dict[str, check.Converter] = {
    "rho": check.non_negative,
    "num_batch_splits": check.OrNone(check.period),
}


@dataclass(frozen=True)
class _Split:
    """Part of a batch.

    Attributes:
        examples: `(x, y, sample_weight)`. A batch may be so small that this has no rows.
        never_empty: The same, or one row of the batch, because batch norm of no rows is NaN.
        size: The number of rows in `examples`.
        share: Their fraction of the batch.
    """

    examples: Any
    never_empty: Any
    size: Tensor
    share: Tensor


@keras.saving.register_keras_serializable(package="tf_optzoo")
class SharpnessAwareMinimization(ModelWrapper):
    """Train a model towards flat minima, which often generalize better, with any optimizer.

    Each step takes the gradient `g` at the weights `w`, then gives the optimizer the same batch's
    gradient at `w + rho·g/‖g‖`. The norm is over all trainable weights. A step costs about two
    plain ones. Compile and fit this wrapper; it trains the weights of `model`.

    As in Keras 2's class of this name, the first pass is in inference mode, and each replica of
    `tf.distribute` or `torch.distributed` finds its own perturbation. Batch-norm statistics move
    once a step. The logged loss and metrics are those of the first pass. A new `rho` or
    `num_batch_splits` takes effect at the next step, which is compiled again.

    Args:
        model: The model to train.
        rho: The length of the perturbation. Defaults to 0.05.
        num_batch_splits: Cut each batch into this many parts, each with its own perturbation. As in
            Keras 2, their gradients are summed, so the gradient is that many times larger.
            Defaults to `None`, which keeps the batch whole.
        name: The wrapper's name. Defaults to `None`.

    Example:
        >>> model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
        >>> sam = tf_optzoo.SharpnessAwareMinimization(model, rho=0.05)
        >>> sam.compile(tf_optzoo.Momentum(0.1), "mse")
        >>> _ = sam.fit(np.eye(2), np.ones(2), verbose=0)

    References:
        - Foret et al., 2020, "Sharpness-Aware Minimization for Efficiently Improving
          Generalization", [arXiv 2010.01412](https://arxiv.org/abs/2010.01412).
        - [The implementation in Optax](https://github.com/google-deepmind/optax/blob/main/optax/contrib/_sam.py)
    """

    def __init__(
        self,
        model: keras.Model,
        rho: float = 0.05,
        num_batch_splits: int | None = None,
        name: str | None = None,
    ) -> None:
        if not isinstance(model, keras.Model):
            raise TypeError(
                f"`model` must be a Keras 3 model. Received: model={check.shown(model)}"
            )
        # `compile` adds loss scaling by this policy. Casting the inputs is left to `model`.
        super().__init__(name=name, dtype=model.dtype_policy, autocast=False)
        self.model = model
        self.rho = rho
        self.num_batch_splits = num_batch_splits
        self.built = model.built
        if hasattr(model, "output_names"):  # For losses and metrics that are given by name.
            self.output_names = model.output_names

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in _SETTINGS:
            super().__setattr__(name, value)
            return
        before = getattr(self, name, None)
        super().__setattr__(name, _SETTINGS[name](name, value))
        if getattr(self, name) != before:
            compile_again(self)

    def call(self, inputs: Any, training: bool | None = None) -> Any:
        return self.model(inputs)  # Keras hands `training` on, if the model takes it.

    def train_step(self, *arguments: Any) -> Any:
        return differentiation.train_step(self, self._gradients_and_logs, *arguments)

    def _gradients_and_logs(self, batch: Any) -> tuple[list[Tensor], dict[str, Tensor]]:
        by_split: list[list[Tensor]] = []
        statistics: dict[int, Tensor] = {}
        for split in _splits(batch, self.num_batch_splits or 1):
            ascent = differentiation.weight_gradients(
                self, functools.partial(self._logged_loss, split)
            )
            gradients, assigned = self._gradients_uphill(ascent, split)
            by_split.append(gradients)
            others = self.non_trainable_variables  # The first pass may have built them.
            for index, value in assigned.items():
                variable = others[index]
                if keras.backend.is_float_dtype(variable.dtype):
                    # All splits start from the same statistics, which take their mean move.
                    move = (value - variable.value) * ops.cast(split.share, variable.dtype)
                    statistics[index] = statistics.get(index, variable.value) + move
                else:  # A seed: the next split needs new random numbers.
                    variable.assign(value)
        for index, value in statistics.items():
            others[index].assign(value)
        return [_sum(parts) for parts in zip(*by_split, strict=True)], self.get_metrics_result()

    def _logged_loss(self, split: _Split) -> Tensor:
        """The scaled loss at the weights themselves. It updates the metrics."""
        x, y, sample_weight = split.examples
        y_pred = self(x, training=False)
        loss = self.compute_loss(x, y, y_pred, sample_weight)
        tracker = next(metric for metric in self.metrics if metric.name == "loss")
        tracker.update_state(loss * differentiation.replica_count(), sample_weight=split.size)
        self.compute_metrics(x, y, y_pred, sample_weight)
        return self.optimizer.scale_loss(loss)

    def _gradients_uphill(
        self, ascent: list[Tensor], split: _Split
    ) -> tuple[list[Tensor], dict[int, Tensor]]:
        """The gradients at the perturbed weights, and what that pass would assign, by position.

        No variable is written, so no rounding error or interruption leaves a weight perturbed.
        """
        trained, others = self.trainable_variables, self.non_trainable_variables
        perturbed, finite = _perturbed([v.value for v in trained], ascent, self.rho)
        # An overflow in the first pass must reach the loss scaler, which skips the update.
        factor = ops.where(finite, split.share * (self.num_batch_splits or 1), float("nan"))
        factor = self.optimizer.scale_loss(factor)
        unchanged = [(v, v.value) for v in [*others, *self.metrics_variables]]
        x, y, sample_weight = split.never_empty

        def loss_at(weights: list[Tensor]) -> tuple[Tensor, dict[int, Tensor]]:
            values = [*zip(trained, weights, strict=True), *unchanged]
            with keras.StatelessScope(values, collect_losses=True) as scope:
                before = [scope.get_current_value(variable) for variable in others]
                loss = self.compute_loss(x, y, self(x, training=True), sample_weight)
            after = map(scope.get_current_value, others)
            assigned = {i: value for i, value in enumerate(after) if value is not before[i]}
            return loss * ops.cast(factor, loss.dtype), assigned

        return differentiation.differentiate(loss_at, perturbed)

    def get_config(self) -> dict[str, Any]:
        return {
            "model": keras.saving.serialize_keras_object(self.model),
            "rho": self.rho,
            "num_batch_splits": self.num_batch_splits,
            "name": self.name,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        model = keras.saving.deserialize_keras_object(config["model"], custom_objects)
        return cls(**config | {"model": model})


def _splits(batch: Any, count: int) -> Iterator[_Split]:
    examples = keras.utils.unpack_x_y_sample_weight(batch)
    size = ops.shape(next(x for x in keras.tree.flatten(examples) if x is not None))[0]
    if count == 1:
        yield _Split(examples, examples, size, 1.0)
        return

    def rows(start: Tensor, stop: Tensor) -> Any:
        return keras.tree.map_structure(lambda x: x if x is None else x[start:stop], examples)

    for index in range(count):
        start, stop = index * size // count, (index + 1) * size // count
        share = ops.divide_no_nan(ops.cast(stop - start, "float32"), ops.cast(size, "float32"))
        if not isinstance(size, int):  # TensorFlow learns the size only when the step runs.
            never_empty = rows(start, ops.maximum(stop, start + 1))
            yield _Split(rows(start, stop), never_empty, stop - start, share)
        elif stop > start:
            yield _Split(rows(start, stop), rows(start, stop), stop - start, share)


def _perturbed(
    weights: Sequence[Tensor], gradients: Sequence[Tensor], rho: float
) -> tuple[list[Tensor], Tensor]:
    """Return `w + rho·g/‖g‖`, and whether `g` is finite. If it is not, `w` stays."""
    perturbed = [ops.convert_to_tensor(weight) for weight in weights]
    dtype = "float64" if any("float64" in str(w.dtype) for w in perturbed) else "float32"
    dense = {  # Reshaping makes an embedding's sparse gradient dense.
        index: ops.cast(ops.reshape(gradient, tuple(perturbed[index].shape)), dtype)
        for index, gradient in enumerate(gradients)
        if gradient is not None
    }
    if not dense:
        raise ValueError("The loss depends on no trainable weight, so there is nothing to train.")
    norm = sum(ops.sum(gradient * gradient) for gradient in dense.values()) ** 0.5
    finite, scale = ops.isfinite(norm), rho / (norm + 1e-12)
    for index, gradient in dense.items():
        step = ops.where(finite, gradient * scale, ops.zeros_like(gradient))
        perturbed[index] = perturbed[index] + ops.cast(step, perturbed[index].dtype)
    return perturbed, finite


def _sum(gradients: Sequence[Tensor]) -> Tensor:
    return None if gradients[0] is None else functools.reduce(ops.add, gradients)
