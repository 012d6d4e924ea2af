"""Seeing what the optimizer does: gradient norms, clipping, skipped updates and step sizes."""

import contextlib
import math
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, Self

import keras
import numpy as np

from ...._engine.options.schedule_end import warn_if_run_out
from ...._engine.state.report import Report
from ..choice import checked_optimizer, optimizer_for, rates_of
from ..step_hook import add_to_next_call
from .meter import Meter

__all__ = ["Diagnostics"]

_METER = "_tf_optzoo_meter"
# A report, with each of its variables' row and path, and whether that is trained.
_Reports = Sequence[tuple[Report, list[tuple[int, str, bool]]]]


class Diagnostics(keras.callbacks.Callback):
    """Add what the optimizer has done in each epoch to the logs.

    Use it to choose a clipping limit or a learning rate, and to find where a run diverges. List
    it before the callbacks that should see its numbers, such as `CSVLogger` and `TensorBoard`.
    It changes neither the weights nor the saved state.

    - `grad_norm` is the norm of the whole gradient, summed over replicas and before clipping, as a
      root mean square over the epoch's updates.
    - `update_ratio` is the norm of a step over the norm of the weights, likewise. About 0.001 is
      usual. It is left out for an optimizer that overrides `update_step`.
    - `clipped` is the share of updates in which clipping changed any gradient.
    - `skipped` is the share of batches that `skip_nonfinite` or a loss scaler dropped.
    - `learning_rate` is the optimizer's at the end of the epoch. Only `fit` logs it.

    If a gradient was not finite, a warning names the first such variable. Another says when the
    learning rate's schedule has run out.

    Args:
        by_layer: Also log `grad_norm/<layer>` and `update_ratio/<layer>`. Defaults to `False`.
        optimizer: The optimizer to measure, for a model that keeps its own, such as a GAN.
            Defaults to `None`, which is the one that the model was compiled with.

    Attributes:
        history: For each name in the logs, its value in each epoch.
        first_nonfinite: The path of the first variable whose gradient was not finite, or `None`.

    Example:
        >>> model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
        >>> model.compile(tf_optzoo.Adam(global_clipnorm=1e-6), "mse")
        >>> callbacks = [tf_optzoo.Diagnostics()]
        >>> model.fit(np.eye(2), np.ones(2), callbacks=callbacks, verbose=0).history["clipped"]
        [1.0]
    """

    optimizer: keras.optimizers.Optimizer | None = None
    _meter: Meter | None = None

    def __init__(
        self, by_layer: bool = False, *, optimizer: keras.optimizers.Optimizer | None = None
    ) -> None:
        super().__init__()
        self.by_layer = by_layer
        self.optimizer = checked_optimizer(optimizer)
        self.history: dict[str, list[float]] = {}
        self.first_nonfinite: str | None = None

    def __getstate__(self) -> dict[str, Any]:
        # A compiled step cannot be pickled, and the next `fit` makes its own.
        return {name: x for name, x in vars(self).items() if name not in ("_meter", "_fitted")}

    # In a loop of your own.

    @contextlib.contextmanager
    def watch(self, optimizer: keras.optimizers.Optimizer) -> Iterator[Self]:
        """Measure the updates of a custom loop. Trace its step inside the block, and call `read`.

        Args:
            optimizer: An optimizer of this package, or a wrapper around one.

        Example:
            >>> optimizer = tf_optzoo.SGD()
            >>> with tf_optzoo.Diagnostics().watch(optimizer) as diagnostics:
            ...     optimizer.apply([[3.0, 4.0]], [keras.Variable([1.0, 1.0])])
            >>> diagnostics.read()["grad_norm"]
            5.0
        """
        if self._meter is None or self._meter.optimizer is not optimizer:
            self._meter = _meter_for(optimizer)
        with self._meter.on():
            yield self

    def read(self) -> dict[str, float]:
        """Return the numbers for the updates since the last call, and add them to `history`."""
        if self._meter is None:
            return {}
        every = list(zip(self._meter.take(), self._meter.variables(), strict=True))
        reports = [(report, variables) for report, variables in every if report.calls]
        self._warn_of_nonfinite(reports)
        logs = _shares([report for report, _ in every])
        if not logs:
            return {}
        layers = _squares_by_layer(reports)
        logs |= _norms(sum(layers.values(), np.zeros(3)), "")
        for layer, squares in layers.items() if self.by_layer else ():
            logs |= _norms(squares, f"/{layer}")
        for name, value in logs.items():
            self.history.setdefault(name, []).append(value)
        return logs

    def _warn_of_nonfinite(self, reports: _Reports) -> None:
        bad = [
            (int(report.first_bad_call[row]), path)
            for report, variables in reports
            for row, path, _ in variables
            if report.first_bad_call[row]
        ]
        if bad:
            call = min(call for call, _ in bad)
            paths = [path for own, path in bad if own == call]
            self.first_nonfinite = self.first_nonfinite or paths[0]
            others = f", nor were {len(paths) - 1} others up to {paths[-1]}" if paths[1:] else ""
            warnings.warn(
                f"In step {call} of this epoch, the gradient of {paths[0]} was not finite{others}.",
                stacklevel=3,
            )

    def plot(self) -> Any:
        """Return a Matplotlib figure of `grad_norm` and `update_ratio` over the epochs."""
        from matplotlib.figure import Figure

        if "grad_norm" not in self.history:
            raise ValueError("There is nothing to plot yet. Pass this callback to `fit` first.")
        figure = Figure(figsize=(11, 4), layout="constrained")
        for axes, measure in zip(figure.subplots(1, 2), ("grad_norm", "update_ratio"), strict=True):
            names = [name for name in self.history if name.partition("/")[0] == measure]
            lines = [axes.plot(self.history[name], marker=".")[0] for name in names]
            axes.set(title=measure, xlabel="epoch", yscale="log")
            if measure == "grad_norm":
                labels = [name.partition("/")[2].replace("$", r"\$") or "all" for name in names]
                figure.legend(
                    lines,
                    labels,
                    loc="outside right upper",
                    ncols=1 + len(names) // 24,
                    fontsize="x-small",
                )
        return figure

    # In `fit`.

    def on_train_begin(self, logs: Any = None) -> None:
        # On JAX, each use of `self.model` copies the training state back into the model.
        self._fitted = self.model
        self._start(optimizer_for(self))

    def _start(self, optimizer: keras.optimizers.Optimizer) -> Meter:
        self._meter = _meter_for(optimizer)
        self._meter.take()  # What an interrupted `fit` has left.
        return self._meter

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        meter, optimizer = self._meter, optimizer_for(self, self._fitted)
        if meter is None or meter.optimizer is not optimizer:
            meter = self._start(optimizer)
        add_to_next_call(self._fitted, meter)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        optimizer, measures = optimizer_for(self), self.read()
        rate = float(keras.ops.convert_to_numpy(optimizer.learning_rate))
        self.history.setdefault("learning_rate", []).append(rate)
        for schedule, iterations in rates_of(optimizer):
            warn_if_run_out(schedule, iterations)
        if logs is not None:
            logs.update(measures)
            logs.setdefault("learning_rate", rate)  # `ReduceLROnPlateau` logs it before its cut.


def _meter_for(optimizer: keras.optimizers.Optimizer) -> Meter:
    """One for each optimizer, since a new one would have the training step compiled again."""
    own = vars(optimizer) if isinstance(optimizer, keras.optimizers.Optimizer) else {}
    if _METER not in own:
        own[_METER] = _new_meter(optimizer)
    return own[_METER]


def _new_meter(optimizer: keras.optimizers.Optimizer) -> Meter:
    if keras.backend.backend() != "jax":
        return Meter(optimizer)
    from ..on_jax import JaxMeter

    return JaxMeter(optimizer)


def _shares(reports: Sequence[Report]) -> dict[str, float]:
    """The share of updates that were clipped, and of batches that were dropped."""
    calls, updates, clipped, skipped, offers = (
        max((getattr(report, name) for report in reports), default=0)
        for name in ("calls", "updates", "clipped", "skipped", "offers")
    )
    dropped = max(offers - calls, 0)
    if not (updates or dropped):
        return {}
    # An update that is skipped loses all the batches that it had accumulated.
    lost = dropped + calls * skipped / max(updates, 1)
    return {"clipped": clipped / max(updates, 1), "skipped": lost / (dropped + calls)}


def _squares_by_layer(reports: _Reports) -> dict[str, np.ndarray]:
    """For each layer, the mean squared norms of its gradient, its step and its weights."""
    layers: dict[str, np.ndarray] = {}
    for report, variables in reports:
        squares = np.stack([report.gradient, report.change, report.weight], axis=1)
        for row, path in ((row, path) for row, path, is_trained in variables if is_trained):
            layer = path.rpartition("/")[0] or path
            mean = squares[row] / (report.updates - report.skipped or math.nan)
            layers[layer] = layers.get(layer, 0) + mean
    return layers


def _norms(squares: np.ndarray, suffix: str) -> dict[str, float]:
    gradient, change, weight = map(math.sqrt, squares)
    ratio = (
        {f"update_ratio{suffix}": change / weight if weight else math.inf}
        if change or weight
        else {}
    )
    return {f"grad_norm{suffix}": gradient} | ratio
