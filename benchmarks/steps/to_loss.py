"""Measures the steps and seconds that each optimizer needs to reach a tuned AdamW's final loss.

KERAS_BACKEND=jax python -m benchmarks.steps.to_loss --size small --tasks transformer \\
    --batch-sizes 24 48 96 --steps 360 --workers 2

At each batch size, each optimizer's settings are searched for in one way, on validation data.
Its best settings then run with new seeds, on schedules of several lengths, and are judged on test
data. Seconds are taken through `fit`. Every run goes into a log, and a run that is in the log is
not repeated: so the command resumes, and a new `--output` starts afresh.
"""

import argparse
import functools
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import keras
import numpy as np

from benchmarks.common import fit_timing
from benchmarks.common.ratios import Ratio, geometric_mean, steps_ratio
from benchmarks.common.search import Settings, Tuned, tune
from benchmarks.common.trainer import Trainer, held_out_loss
from benchmarks.common.training_tasks import SIZES, TASKS, Task
from benchmarks.common.trial_log import TrialLog
from benchmarks.common.workers import workers
from benchmarks.steps import report
from benchmarks.steps.contenders import CONTENDERS, DEFAULT_CONTENDERS

TUNING_SEED = 0
HELD_OUT_BATCHES = 64
TIMED_STEPS = 12


@functools.cache
def task_of(name: str, size: str) -> Task:
    return TASKS[name](size)


@functools.cache
def trainer_of(task: Task, optimizer: str, batch_size: int) -> Trainer:
    return Trainer(task, CONTENDERS[optimizer].make, batch_size)


@dataclass(frozen=True)
class Case:
    """One optimizer at one batch size. AdamW's run takes `steps`."""

    task: str
    size: str
    optimizer: str
    batch_size: int
    steps: int

    def loss(self, log: TrialLog, settings: Settings, steps: int, seed: int) -> float:
        """The validation loss for the tuning seed, and the test loss for any other."""
        split = "validation" if seed == TUNING_SEED else "test"

        def measure() -> float:
            task = task_of(self.task, self.size)
            weights = trainer_of(task, self.optimizer, self.batch_size).train(settings, steps, seed)
            loss = round(held_out_loss(task, weights, split, HELD_OUT_BATCHES), 5)
            print(f"{self.optimizer}, batch {self.batch_size}, {steps} steps: {loss}", flush=True)
            return loss

        run = asdict(self) | {"steps": steps, "seed": seed, "split": split, "settings": settings}
        return log.result(run, measure)

    def tuned(self, log: TrialLog, trials: int) -> Tuned:
        """Each optimizer is tuned at about the length of run that it is expected to need."""
        contender = CONTENDERS[self.optimizer]
        steps = max(1, round(contender.share * self.steps))
        start = contender.start(self.batch_size)
        return tune(lambda settings: self.loss(log, settings, steps, TUNING_SEED), start, trials)


def compared(case: Case, path: Path, trials: int, seeds: int) -> report.Row:
    """The case's best settings, and its share of AdamW's steps."""
    tuned = case.tuned(TrialLog(path), trials)
    # Read the log again, for what another worker has found about AdamW in the meantime.
    log, baseline = TrialLog(path), replace(case, optimizer="AdamW")

    def losses(of: Case, steps: int) -> np.ndarray:
        settings = of.tuned(log, trials).settings
        return np.array([of.loss(log, settings, steps, 1 + seed) for seed in range(seeds)])

    targets, share = losses(baseline, case.steps), CONTENDERS[case.optimizer].share
    row = report.Row(case.optimizer, case.batch_size, case.steps, tuned, targets)
    if case != baseline:
        row.step_ratio = steps_ratio(functools.partial(losses, case), targets, case.steps, share)
    return row


def add_seconds(case: Case, rows: list[report.Row], log: TrialLog) -> None:
    """Time the optimizers of one batch size side by side. AdamW's row is the first."""
    settings = {row.optimizer: row.tuned.settings for row in rows}

    def measure() -> dict[str, Any]:
        task, steps = task_of(case.task, case.size), min(TIMED_STEPS, case.steps)
        all_steps = steps * (1 + fit_timing.ROUNDS)
        models = {
            name: fit_timing.compiled_model(task, CONTENDERS[name].make, own, all_steps)
            for name, own in settings.items()
        }
        data = fit_timing.batches(task, case.batch_size, steps, 0)
        return {"machine": fit_timing.machine(), **fit_timing.timed(models, data, case.batch_size)}

    times = log.result(asdict(case) | {"timed": list(settings)}, measure)
    for row in rows:
        own, row.machine = times[row.optimizer], times["machine"]
        row.compilation, row.step_seconds = own["compilation"], float(np.median(own["step"]))
        if isinstance(row.step_ratio, Ratio):
            slowdown = geometric_mean(np.divide(own["step"], times["AdamW"]["step"]))
            row.time_ratio = row.step_ratio.times(slowdown)


def measure(name: str, given: argparse.Namespace) -> None:
    task, stem = task_of(name, given.size), given.output / f"{name}-{given.size}"
    sizes = given.batch_sizes or [task.batch_size * factor for factor in (1, 2, 4)]
    examples = given.steps * min(sizes)
    cases = [
        Case(name, given.size, optimizer, size, max(1, round(examples / size)))
        for optimizer in dict.fromkeys(["AdamW", *given.optimizers])
        for size in sorted(set(sizes))
    ]
    path = stem.with_suffix(".jsonl")
    compare = functools.partial(compared, path=path, trials=given.trials, seeds=given.seeds)
    with workers(given.workers) as in_parallel:
        rows = list(in_parallel(compare, cases))
    for case in cases:
        if case.optimizer == "AdamW":
            add_seconds(case, [r for r in rows if r.batch_size == case.batch_size], TrialLog(path))
    title = f"{name}, {task.build_model().count_params():,} weights"
    tables = report.tables(title, rows)
    stem.with_suffix(".md").write_text(tables, encoding="utf-8")
    print(tables)
    report.plot(title, rows, stem.with_suffix(".svg"))


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, not {text}")
    return int(text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    add("--optimizers", nargs="+", choices=CONTENDERS, default=DEFAULT_CONTENDERS)
    add("--size", choices=SIZES, default="full", help="`small` suits a CPU")
    add("--steps", type=positive, default=500, help="AdamW's run, at the smallest batch size")
    add("--batch-sizes", type=positive, nargs="+", help="by default 1, 2 and 4 times the task's")
    add("--trials", type=positive, default=28, help="the most tuning runs that one search may take")
    add("--seeds", type=positive, default=5, help="runs behind each reported loss")
    add("--workers", type=positive, default=1, help="processes of one thread each, for a CPU")
    add("--output", type=Path, default=Path("outputs"), help="the folder of log, tables and plot")
    arguments = parser.parse_args()
    if keras.backend.backend() != "jax":
        parser.error("Set KERAS_BACKEND=jax.")
    if arguments.seeds < 2:
        parser.error("An interval needs at least two seeds.")
    arguments.output.mkdir(parents=True, exist_ok=True)
    for name in arguments.tasks:
        measure(name, arguments)
