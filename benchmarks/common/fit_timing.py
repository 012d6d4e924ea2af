"""The seconds that `fit` takes for a step, and for its compilation."""

import os
import platform
import time
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import keras
import numpy as np

import tf_optzoo
from benchmarks.common.trainer import (
    ROLES,
    MakeOptimizer,
    Settings,
    built_optimizer,
    configure,
    rate_at,
    schedule_of,
)
from benchmarks.common.training_tasks import Task

ROUNDS = 8


class Schedule(keras.optimizers.schedules.LearningRateSchedule):
    def __init__(self, settings: Settings, steps: int) -> None:
        self.settings, self.steps = settings, steps

    def __call__(self, count: Any) -> Any:
        return rate_at(keras.ops.cast(count, "float32"), *schedule_of(self.settings, self.steps))

    def get_config(self) -> dict[str, Any]:
        return {"settings": self.settings, "steps": self.steps}


class Clock(keras.callbacks.Callback):
    """Times an epoch, so that what `fit` does only once is left out."""

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self.start = time.perf_counter()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.seconds = time.perf_counter() - self.start


def compiled_model(task: Task, make: MakeOptimizer, settings: Settings, steps: int) -> keras.Model:
    """The model, ready for `fit` with a trial's settings, as a user would give them."""
    model = task.build_model()
    groups = [
        tf_optzoo.Group(pattern, settings[name] / settings["learning_rate"], required=False)
        for name, pattern in ROLES.items()
        if name in settings
    ]
    optimizer = built_optimizer(make, model, Schedule(settings, steps), groups)
    configure(optimizer, settings)
    model.compile(optimizer, task.loss)
    return model


def batches(task: Task, batch_size: int, steps: int, seed: int) -> list[np.ndarray]:
    """The inputs and the targets that a trial with this seed sees, in order."""
    data, key = jax.numpy.asarray(task.data.training), jax.random.key(seed)
    draw = jax.vmap(lambda count: task.draw(data, jax.random.fold_in(key, count), batch_size))
    return [np.concatenate(np.asarray(x)) for x in jax.jit(draw)(np.arange(steps))]


def machine() -> str:
    device = f"{jax.devices()[0].device_kind}, {platform.machine()}, {os.cpu_count()} cores"
    return f"{device}, JAX {jax.__version__}, Keras {keras.__version__}"


def timed(
    models: Mapping[str, keras.Model], data: Sequence[Any], batch_size: int
) -> dict[str, dict[str, Any]]:
    """Each model's seconds of compilation, and of a step in each round. The models take turns."""
    steps, clock = len(data[1]) // batch_size, Clock()
    epochs: dict[str, list[float]] = {name: [] for name in models}
    for _ in range(1 + ROUNDS):
        for name, model in models.items():
            model.fit(*data, batch_size=batch_size, shuffle=False, verbose=0, callbacks=[clock])
            epochs[name].append(clock.seconds)
    return {
        name: {
            "compilation": round(first - float(np.median(others)), 2),
            "step": [round(seconds / steps, 6) for seconds in others],
        }
        for name, (first, *others) in epochs.items()
    }
