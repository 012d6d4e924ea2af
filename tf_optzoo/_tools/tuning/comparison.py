"""Which optimizer? Train each on your own model, over the same learning rates and seeds."""

import contextlib
import copy
import math
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
from tqdm.auto import tqdm

from ..._engine.classes.base import has_evaluation_weights
from ..._engine.options import checks as check
from ..fit.evaluation import EvaluationWeights
from .batches import Replay, Source, are_arrays, can_be_shuffled, replayable
from .comparison_report import Comparison, Run
from .contenders import Contender, MakeOptimizer, Rates, contenders

__all__ = ["Comparison", "Run", "compare"]

Callbacks = Sequence[keras.callbacks.Callback]


class _Recorder(keras.callbacks.Callback):
    """Notes the metric, steps and training time after each epoch, and stops on divergence."""

    def __init__(self, run: Run, metric: str) -> None:
        super().__init__()
        self._run, self._metric = run, metric
        self._steps, self._seconds, self._began, self._first_batch = 0, 0.0, 0.0, 0

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self._began, self._first_batch = time.perf_counter(), batch

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        losses = _losses(logs)  # Reading them waits for the step.
        if self._steps:  # The first step is mostly compilation.
            self._seconds += time.perf_counter() - self._began
        self._steps += batch + 1 - self._first_batch  # There may be several in one execution.
        if not all(map(math.isfinite, losses)):
            self._run.diverged = self.model.stop_training = True

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if self._metric not in logs:
            raise check.invalid("metric", f"one of {sorted(logs)}", self._metric)
        if not all(map(math.isfinite, [logs[self._metric], *_losses(logs)])):
            self._run.diverged = self.model.stop_training = True
        if not self._run.diverged:
            self._run.steps.append(self._steps)
            self._run.seconds.append(self._seconds)
            self._run.values.append(float(logs[self._metric]))


def _losses(logs: Mapping[str, Any]) -> list[float]:
    """A model's own training step may log `g_loss` and `d_loss`, and no `loss`."""
    return [float(np.mean(x)) for name, x in logs.items() if name.rpartition("_")[2] == "loss"]


def compare(
    build_model: Callable[[], keras.Model],
    data: Any,
    optimizers: Mapping[str, MakeOptimizer] | Sequence[type],
    *,
    loss: Any = None,
    metrics: Any = None,
    validation_data: Any = None,
    metric: str | None = None,
    higher_is_better: bool | None = None,
    target: float | None = None,
    rates: Rates = None,
    seeds: int | Sequence[int] = 3,
    epochs: int = 10,
    batch_size: int | None = None,
    steps_per_epoch: int | None = None,
    validation_steps: int | None = None,
    schedule: Callable[[float], Any] | None = None,
    callbacks: Callbacks | Callable[[Run], Callbacks] = (),
    progress: bool = True,
) -> Comparison:
    """Find the best optimizer for your model, by giving each the same search for a learning rate.

    It trains with each optimizer at each learning rate, from the same weights and batches for each
    seed. Print the result for a table, or call its `plot`.

    A run whose loss stops being finite is recorded as diverged. Optimizers that have evaluation
    weights are validated at them. Each run sets the global random seeds. After Ctrl-C, the result
    holds the runs that had finished.

    Args:
        build_model: Returns a new, built model.
        data: `(x, y)`, or a dataset that `fit` takes. All epochs of a dataset are recorded in a
            temporary folder, once for each seed. If they would not fit, pass a function that makes
            the dataset: each run calls it after setting the seeds, and nothing is recorded.
        optimizers: A list of optimizer classes, or a dict from names to functions that make an
            optimizer from a learning rate. A function that needs a second argument gets the run's
            model. For a model with a `compile` of its own, it may return a dict of its arguments.
        loss: The loss, as for `compile`. Defaults to `None`, which is what `build_model` compiled
            with.
        metrics: The metrics, as for `compile`. Defaults to `None`, which is what `build_model`
            compiled with.
        validation_data: The data to validate on, in any form that `data` takes. Defaults to `None`.
        metric: The key of `fit`'s logs to judge by, which may be one of a custom `train_step`.
            Defaults to `None`, which is the validation loss, or else the loss.
        higher_is_better: Whether a higher `metric` is better. Defaults to `None`, which is true for
            names with `acc`, `auc`, `precision`, `recall`, `f1` or `iou`, and false for all others.
        target: A value of the metric. The table then has the steps and seconds to reach it.
            Defaults to `None`.
        rates: The learning rates to try: one list for all optimizers, or a dict of lists by name.
            Defaults to `None`, which tries each optimizer's default rate, a tenth of it and ten
            times it. While the first seed's best is at an edge, up to three more follow beyond it.
        seeds: The seeds, or their number. Defaults to 3.
        epochs: The number of epochs in each run. Defaults to 10.
        batch_size: The batch size, as for `fit`. Defaults to `None`.
        steps_per_epoch: The number of batches in an epoch. A dataset that is too short is repeated.
            Defaults to `None`.
        validation_steps: The same for `validation_data`. Defaults to `None`.
        schedule: A function from a peak learning rate to a schedule, which each optimizer then
            gets. Defaults to `None`, which keeps the learning rate constant.
        callbacks: Callbacks, of which each run gets shallow copies. Or a function that makes them
            from the `Run`, which names the optimizer, learning rate and seed. Defaults to `()`.
        progress: Whether to show a progress bar. Defaults to `True`.

    Example:
        >>> def build_model():
        ...     return keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
        >>> result = tf_optzoo.compare(
        ...     build_model, (np.eye(2), np.ones(2)), [tf_optzoo.SGD],
        ...     loss="mse", rates=[1e-3, 0.3], seeds=1, progress=False,
        ... )
        >>> result.rows[0].best_rate
        0.3
    """
    entered = contenders(optimizers, rates)
    seed_list = list(dict.fromkeys(range(seeds) if isinstance(seeds, int) else seeds))
    if not seed_list:
        raise check.invalid("seeds", "at least one seed", seeds)
    epochs = check.period("epochs", epochs)
    steps_per_epoch = check.OrNone(check.period)("steps_per_epoch", steps_per_epoch)
    validation_steps = check.OrNone(check.period)("validation_steps", validation_steps)
    metric = metric or ("loss" if validation_data is None else "val_loss")
    if higher_is_better is None:
        words = ("acc", "auc", "precision", "recall", "f1", "iou")
        higher_is_better = any(word in metric.lower().replace("_", "") for word in words)
    job = _Job(
        build_model,
        entered,
        _checked_schedule(schedule),
        _checked_callbacks(callbacks),
        {name: x for name, x in {"loss": loss, "metrics": metrics}.items() if x is not None},
        Source("data", data, "steps_per_epoch", steps_per_epoch, epochs),
        Source("validation_data", validation_data, "validation_steps", validation_steps, 1),
        batch_size,
        metric,
    )
    # Fail now, and not after the others have trained.
    model = job.new_model() if any(each.needs_model for each in entered.values()) else None
    grids = {name: each.grid(job.schedule, model) for name, each in entered.items()}
    del model
    finished: dict[tuple[str, float, int], Run] = {}

    def plan() -> list[tuple[str, float, int]]:
        return [(name, rate, seed) for name in grids for rate in grids[name] for seed in seed_list]

    def so_far() -> Comparison:
        runs = [finished[key] for key in plan() if key in finished]
        return Comparison(runs, metric, higher_is_better, target, len(plan()) - len(runs))

    def runs_of(seed: int) -> Iterator[Run]:
        for name, grid in grids.items():
            while waiting := [rate for rate in grid if (name, rate, seed) not in finished]:
                yield Run(name, waiting[0], seed)
                if len(waiting) == 1 and seed == seed_list[0]:
                    best = next(row.best_rate for row in so_far().rows if row.optimizer == name)
                    entered[name].widen(grid, best)

    try:
        with tqdm(total=len(plan()), unit="run", disable=not progress) as bar:
            # Seed by seed, so that an early end has tried every optimizer.
            for seed in seed_list:
                with job.same_batches(seed, progress) as replays:
                    start: list[np.ndarray] = []
                    for run in runs_of(seed):
                        bar.total = len(plan())
                        bar.set_description(f"{run.optimizer} at {run.rate:g}")
                        job.train(run, start, *replays)
                        finished[run.optimizer, run.rate, seed] = run
                        bar.update()
    except KeyboardInterrupt:
        if not finished:
            raise
        warnings.warn(f"Interrupted after {len(finished)} of {len(plan())} runs.", stacklevel=2)
    except Exception as error:
        if finished:
            error.add_note(f"The runs that had finished:\n{so_far()}")
        raise
    return so_far()


@dataclass(frozen=True)
class _Job:
    """What all runs share."""

    build_model: Callable[[], keras.Model]
    contenders: Mapping[str, Contender]
    schedule: Callable[[float], Any]
    callbacks: Callable[[Run], Callbacks]
    compile_arguments: dict[str, Any]
    training: Source
    validation: Source
    batch_size: int | None
    metric: str

    @contextlib.contextmanager
    def same_batches(self, seed: int, progress: bool) -> Iterator[list[Replay]]:
        keras.utils.set_random_seed(seed)
        with tempfile.TemporaryDirectory(prefix="tf_optzoo-") as folder:
            yield [replayable(s, Path(folder), progress) for s in (self.training, self.validation)]

    def new_model(self) -> keras.Model:
        model = self.build_model()
        if not model.built:
            raise ValueError(
                "`build_model` must return a built model: start it with `keras.Input`."
            )
        return model

    def train(self, run: Run, start: list[np.ndarray], training: Replay, held_out: Replay) -> None:
        """Fill in `run`. The seed's first run puts its weights in `start`, for the others."""
        keras.utils.set_random_seed(run.seed)
        model = self.new_model()
        start[:] = start or model.get_weights()
        model.set_weights(start)
        strategy = getattr(model, "distribute_strategy", None)
        with strategy.scope() if strategy else contextlib.nullcontext():
            made = self.contenders[run.optimizer].made(self.schedule(run.rate), model)
            if isinstance(made, Mapping):
                arguments = self.compile_arguments | dict(made)
            else:
                own = keras.saving.deserialize_keras_object(model.get_compile_config() or {})
                arguments = own | self.compile_arguments | {"optimizer": made}
            model.compile(**arguments)
        swaps = [
            EvaluationWeights(optimizer=x) for x in arguments.values() if has_evaluation_weights(x)
        ]
        callbacks = [*swaps, _Recorder(run, self.metric), *self.callbacks(run)]

        # Again, because one optimizer may have drawn random numbers and another not.
        keras.utils.set_random_seed(run.seed)
        data = training.open()
        is_recorded = not callable(training.data) and not are_arrays(data)
        model.fit(
            **dict(zip(("x", "y", "sample_weight"), _as_tuple(data), strict=False)),
            validation_data=held_out.open(),
            epochs=self.training.epochs,
            batch_size=self.batch_size,
            steps_per_epoch=training.steps,
            validation_steps=held_out.steps,
            shuffle=can_be_shuffled(data) and not is_recorded,
            callbacks=callbacks,
            verbose=0,
        )


def _as_tuple(data: Any) -> tuple[Any, ...]:
    return data if isinstance(data, tuple) else (data,)


def _checked_schedule(schedule: Any) -> Callable[[float], Any]:
    if schedule is None:
        return float
    is_made = isinstance(schedule, keras.optimizers.schedules.LearningRateSchedule)
    if is_made or not callable(schedule):
        raise check.invalid(
            "schedule", "a function from a peak learning rate to a schedule", schedule
        )
    return schedule


def _checked_callbacks(callbacks: Any) -> Callable[[Run], Callbacks]:
    if callable(callbacks):
        return callbacks
    listed = check.sequence_of(keras.callbacks.Callback)("callbacks", callbacks)
    # Copies, or `EarlyStopping` would judge each run by an earlier one's best.
    return lambda run: [copy.copy(callback) for callback in listed]
