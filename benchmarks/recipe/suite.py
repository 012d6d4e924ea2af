"""Measures one run of `recipe` against AdamW after ten trials, and against Keras' default Adam.

KERAS_BACKEND=jax python -m benchmarks.recipe.suite --workers 2

Losses are on test data, over three seeds. Every run goes into a log, and a run that is in the log
is not repeated: so the command resumes, and a new `--output` starts afresh.
"""

import argparse
import functools
from pathlib import Path
from typing import Any

import keras
import numpy as np

import tf_optzoo
from benchmarks.common import fit_timing
from benchmarks.common.ratios import geometric_mean, steps_ratio
from benchmarks.common.trial_log import TrialLog
from benchmarks.common.workers import workers
from benchmarks.recipe import report
from benchmarks.recipe.baselines import SEEDS, adam_loss, adamw_loss, tuned_adamw
from benchmarks.recipe.tasks import HELD_OUT, TASKS, Task
from benchmarks.recipe.trainer import Trainer, data_of, held_out_loss, loss_of, model_of

TIMED_STEPS = 30
EXPECTED_SHARE = 0.6


def recipe_for(task: Task, model: keras.Model, steps: int) -> Any:
    return tf_optzoo.recipe(model, steps, pretrained=task.pretraining is not None)


@functools.lru_cache(maxsize=1)
def _trainer(task: Task, steps: int) -> Trainer:
    return Trainer(task, recipe_for(task, model_of(task), steps))


def recipe_losses(log: TrialLog, name: str, steps: int) -> np.ndarray:
    task, run = TASKS[name], {"task": name, "optimizer": "recipe", "steps": steps}

    def measure(seed: int) -> float:
        return held_out_loss(task, _trainer(task, steps).train(steps, seed), "test")

    losses = [log.result(run | {"seed": seed}, functools.partial(measure, seed)) for seed in SEEDS]
    return np.array(losses)


def compared(path: Path, name: str) -> report.Row:
    log, steps = TrialLog(path), TASKS[name].steps
    settings = tuned_adamw(log, name).settings
    adamw = np.array([adamw_loss(log, name, settings, seed) for seed in SEEDS])
    adam = np.array([adam_loss(log, name, seed) for seed in SEEDS])
    losses_after = functools.partial(recipe_losses, log, name)
    recipe = losses_after(steps)
    guess = EXPECTED_SHARE if recipe.mean() < adamw.mean() else 1.0
    share = steps_ratio(losses_after, adamw, steps, guess)
    print(f"{name}: {recipe.mean() / adamw.mean():.3f} of AdamW's loss", flush=True)
    return report.Row(name, name in HELD_OUT, steps, adam, adamw, recipe, share)


def add_seconds(row: report.Row, log: TrialLog) -> None:
    task = TASKS[row.task]

    def measure() -> dict[str, Any]:
        models = {name: task.build(data_of(task), task.width) for name in ("AdamW", "recipe")}
        models["AdamW"].compile(keras.optimizers.AdamW(global_clipnorm=1.0), loss_of(task))
        models["recipe"].compile(recipe_for(task, models["recipe"], task.steps), loss_of(task))
        training = data_of(task).training
        x, y = training.at(np.arange(task.batch_size * TIMED_STEPS) % len(training.targets))
        times = fit_timing.timed(models, (x if len(x) > 1 else x[0], y), task.batch_size)
        return {"machine": fit_timing.machine(), **times}

    times = log.result({"task": row.task, "timed": task.batch_size}, measure)
    row.slowdown = geometric_mean(np.divide(times["recipe"]["step"], times["AdamW"]["step"]))
    row.machine = times["machine"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS), metavar="TASK")
    parser.add_argument("--workers", type=int, default=1, help="processes of one thread each")
    parser.add_argument("--output", type=Path, default=Path("outputs"), help="a folder")
    given = parser.parse_args()
    if keras.backend.backend() != "jax":
        parser.error("Set KERAS_BACKEND=jax.")
    given.output.mkdir(parents=True, exist_ok=True)
    path = given.output / "suite.jsonl"
    with workers(given.workers) as in_parallel:
        rows = list(in_parallel(functools.partial(compared, path), given.tasks))
    for row in rows:
        add_seconds(row, TrialLog(path))
    print(report.table(rows))
    report.plot(rows, path.with_suffix(".svg"))
