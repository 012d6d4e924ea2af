"""The learning-rate range test: a short run at a growing learning rate."""

import contextlib
import math
import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import keras
import numpy as np
from tqdm.auto import tqdm

from ..._engine.options import checks as check
from ..._engine.types import without_loss_scaler
from ..fit.choice import checked_optimizer
from .batches import can_be_shuffled

__all__ = ["RangeTest", "find_learning_rate"]

_FEWEST_STEPS = 10
_SMOOTHING = 0.04  # How far the moving mean reaches to each side, as a share of the planned steps.
_MARGIN = 5  # The loss lags behind the learning rate, and is lowest at the edge of instability.


@dataclass(frozen=True)
class RangeTest:
    """What `find_learning_rate` returns.

    Attributes:
        suggestion: The learning rate to start from.
        learning_rates: The learning rate of each step.
        losses: Each step's loss on its own batch, before the update.
        smoothed_losses: Their mean over neighbouring steps, which the suggestion is read from.

    Example:
        >>> model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.SGD(), "mse")
        >>> result = tf_optzoo.find_learning_rate(model, np.eye(2), np.full(2, 5.0), verbose=False)
        >>> result.learning_rates[0] < result.suggestion < result.learning_rates[-1]
        True
    """

    suggestion: float
    learning_rates: list[float] = field(repr=False)
    losses: list[float] = field(repr=False)
    smoothed_losses: list[float] = field(repr=False)

    def plot(self, path: str | os.PathLike[str] | None = None) -> Any:
        """Draw the loss against the learning rate, and mark the suggestion.

        It returns the Matplotlib figure, and needs the `plot` extra.

        Args:
            path: A file to save the figure to. Defaults to `None`.
        """
        from matplotlib.figure import Figure

        figure = Figure(figsize=(6, 4), layout="constrained")
        axes = figure.subplots()
        axes.plot(self.learning_rates, self.losses, color="lightgrey", label="each batch")
        axes.plot(self.learning_rates, self.smoothed_losses, label="smoothed")
        axes.axvline(self.suggestion, color="C1", label=f"suggestion, {self.suggestion:.2g}")
        lowest, first = min(self.losses), self.smoothed_losses[0]
        axes.set(xscale="log", xlabel="learning rate", ylabel="loss")
        if first > lowest:  # The last losses would flatten all the others.
            axes.set_ylim(lowest - 0.05 * (first - lowest), first + 0.5 * (first - lowest))
        axes.legend(frameon=False)
        if path is not None:
            figure.savefig(path, dpi=110)
        return figure


def find_learning_rate(
    model: keras.Model,
    x: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    class_weight: dict[int, float] | None = None,
    batch_size: int | None = None,
    lowest: float = 1e-6,
    highest: float = 10.0,
    steps: int = 400,
    metric: str = "loss",
    optimizer: keras.optimizers.Optimizer | None = None,
    verbose: bool = True,
) -> RangeTest:
    """Suggest a learning rate for a compiled model, from one short run.

    A fresh copy of the model's optimizer trains at a learning rate that grows by the same factor
    at each step, until the loss blows up. The suggestion is a fifth of the learning rate at which
    the smoothed loss is lowest. The model and its optimizer are left as they were, also after
    Ctrl-C. A warning says when the curve has no clear valley.

    Args:
        model: A built and compiled model. Its own learning rate or schedule is ignored.
        x: The inputs or a dataset, as for `fit`. They are repeated if they are too short.
        y: The targets, as for `fit`. Defaults to `None`.
        sample_weight: The weight of each example, as for `fit`. Defaults to `None`.
        class_weight: The weight of each class, as for `fit`. Defaults to `None`.
        batch_size: The batch size, as for `fit`. Use the one that you will train with.
            Defaults to `None`.
        lowest: The first learning rate. Defaults to 1e-6.
        highest: The last learning rate. Defaults to 10.
        steps: The largest number of batches to train on. Defaults to 400.
        metric: The key of the step's logs to take as the loss. Lower must be better.
            Defaults to `"loss"`.
        optimizer: The optimizer to test, for a model that keeps its own as attributes, such as a
            GAN. Fresh copies of the others train at their own rates. Defaults to `None`, which is
            the one that the model was compiled with.
        verbose: Whether to show a progress bar. Defaults to `True`.

    Example:
        >>> model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.SGD(), "mse")
        >>> result = tf_optzoo.find_learning_rate(model, np.eye(2), np.full(2, 5.0), verbose=False)
        >>> model.optimizer.learning_rate = result.suggestion
    """
    lowest, highest = check.positive("lowest", lowest), check.positive("highest", highest)
    if highest <= lowest:
        raise check.invalid("highest", f"above `lowest`, which is {lowest:g}", highest)
    steps = _enough("steps", steps)
    if not isinstance(model, keras.Model):
        raise TypeError(f"`model` must be a Keras 3 model. Received: model={check.shown(model)}")
    chosen = checked_optimizer(optimizer) or getattr(model, "optimizer", None)
    if chosen is None:
        raise ValueError("`model` has no optimizer. Call `model.compile` first.")
    if not model.built:
        raise ValueError(
            "`model` is not built. Start it with `keras.Input`, or call it on a batch."
        )

    rates = np.geomspace(lowest, highest, steps).tolist()
    with (
        _on_trial(model, chosen) as swept,
        tqdm(total=steps, desc="Finding a learning rate", disable=not verbose) as progress,
    ):
        sweep = _Sweep(swept, metric, rates, progress)
        model.fit(
            x,
            y,
            sample_weight=sample_weight,
            class_weight=class_weight,
            batch_size=batch_size,
            epochs=steps,
            shuffle=can_be_shuffled(x),
            callbacks=[sweep],
            verbose=0,
        )
    if len(sweep.losses) >= _FEWEST_STEPS and not swept.iterations.numpy():
        raise ValueError(
            f"{swept.name!r} made no update in {len(sweep.losses)} batches. If the model keeps "
            "optimizers of its own, pass one as `optimizer=`."
        )
    return _read(rates, sweep.losses)


_enough = check.Number(
    f"a whole number, at least {_FEWEST_STEPS}", lambda x: x >= _FEWEST_STEPS, int
)


class _Sweep(keras.callbacks.Callback):
    """Sets each step's learning rate and notes its loss, until the loss blows up."""

    def __init__(self, optimizer: Any, metric: str, rates: list[float], progress: tqdm) -> None:
        super().__init__()
        self._optimizer, self._metric = optimizer, metric
        self._rates, self._progress = rates, progress
        self.losses: list[float] = []

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self.model.reset_metrics()  # So that the logs hold this batch's loss, and not a mean.
        self._optimizer.learning_rate = self._rates[len(self.losses)]

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if self._metric not in logs:
            raise ValueError(
                f"The model's step must log a `{self._metric}`, and logs {sorted(logs)}. Pass one "
                "of those as `metric`."
            )
        loss = float(logs[self._metric])
        if not math.isfinite(loss):
            self.model.stop_training = True
            return
        self.losses.append(loss)
        self._progress.set_postfix(loss=loss, refresh=False)
        self._progress.update()
        self.model.stop_training = len(self.losses) == len(self._rates) or self._has_blown_up()

    def _has_blown_up(self) -> bool:
        # Several steps in a row, because one hard batch says nothing about the learning rate.
        worst_at_start = max(self.losses[:_FEWEST_STEPS])
        return min(self.losses[-3:]) > worst_at_start + 3 * abs(worst_at_start)


@contextlib.contextmanager
def _on_trial(model: keras.Model, chosen: Any) -> Iterator[keras.optimizers.Optimizer]:
    """Give the model fresh optimizers, and afterwards undo all that `fit` did to it.

    It yields the copy of the `chosen` one.
    """
    held = {n: x for n, x in vars(model).items() if isinstance(x, keras.optimizers.Optimizer)}
    swept = next((x for x in held.values() if chosen in (x, without_loss_scaler(x))), None)
    if swept is None:
        raise check.invalid("optimizer", f"one of the model's attributes {list(held)}", chosen)
    values = [(v, np.array(v.numpy())) for v in [*model.variables, *model.metrics_variables]]
    names = (*held, "train_function", "steps_per_execution", "stop_training", "history")
    attributes = {name: getattr(model, name) for name in names if hasattr(model, name)}
    strategy = getattr(model, "distribute_strategy", None)
    with strategy.scope() if strategy else contextlib.nullcontext():
        copies = {id(x): _fresh_copy(x, is_swept=x is swept) for x in held.values()}
    try:
        for name, optimizer in held.items():
            setattr(model, name, copies[id(optimizer)])
        model.train_function, model.steps_per_execution = None, 1
        yield copies[id(swept)]
    finally:
        if hasattr(model, "history"):
            del model.history
        for name, attribute in attributes.items():
            setattr(model, name, attribute)
        model.reset_metrics()  # Those that the trial built have no earlier value.
        for variable, value in values:
            variable.assign(value)


def _fresh_copy(
    optimizer: keras.optimizers.Optimizer, is_swept: bool
) -> keras.optimizers.Optimizer:
    """An optimizer with the same settings and no state. A swept one has no schedule."""
    classes, inner = {}, optimizer
    while inner is not None:  # They may be the user's own, which Keras cannot find by name.
        classes[type(inner).__name__], inner = type(inner), getattr(inner, "inner_optimizer", None)
    with keras.saving.custom_object_scope(classes):
        config = optimizer.get_config()
        return type(optimizer).from_config(_without_schedules(config) if is_swept else config)


def _without_schedules(config: Any) -> Any:
    if isinstance(config, list | tuple):
        return type(config)(map(_without_schedules, config))
    if not isinstance(config, dict):
        return config
    plain = {key: _without_schedules(value) for key, value in config.items()}
    return plain | {"learning_rate": 1.0} if isinstance(plain.get("learning_rate"), dict) else plain


def _read(rates: list[float], losses: list[float]) -> RangeTest:
    if not losses:
        raise ValueError("The first batch is missing, or its loss is not finite. Check the data.")
    if len(losses) < _FEWEST_STEPS:
        raise ValueError(
            f"The run ended after {len(losses)} steps. Either the data ran out, or the loss "
            f"stopped being finite and `lowest` should be below {rates[0]:g}."
        )
    reach = max(1, round(_SMOOTHING * len(rates)))
    windows = [losses[max(0, i - reach) : i + reach + 1] for i in range(len(losses))]
    smoothed = [float(np.mean(window)) for window in windows]
    valley = int(np.argmin(smoothed))
    # Three standard errors of a difference between two windows' means.
    noise = 3 * np.std(windows[0]) * math.sqrt(2 / len(windows[0]))
    if smoothed[0] - smoothed[valley] <= noise:
        warnings.warn(
            "The loss did not fall by more than its noise, so the suggestion is unreliable. The "
            "model may be trained already, or need a larger batch or a wider range.",
            stacklevel=3,
        )
    elif valley == len(losses) - 1:
        warnings.warn(
            f"The loss was still falling at the last learning rate, {rates[valley]:.3g}, so the "
            "suggestion may be too low. Raise `highest`, or give more data to a generator.",
            stacklevel=3,
        )
    return RangeTest(rates[valley] / _MARGIN, rates[: len(losses)], losses, smoothed)
