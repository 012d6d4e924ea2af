"""Searches for the constants of `recipe`, from those that it has, on the calibration tasks alone.

KERAS_BACKEND=jax python -m benchmarks.recipe.calibration --trials 40 --workers 2

Only validation data is read. Each line that it prints is one set of constants, with its score and
each task's loss over tuned AdamW's.
"""

import argparse
import dataclasses
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import tf_optzoo
from benchmarks.common.search import Settings, tune
from benchmarks.common.trial_log import TrialLog
from benchmarks.common.workers import workers
from benchmarks.recipe.baselines import TUNING_SEED, adamw_loss, tuned_adamw
from benchmarks.recipe.tasks import CALIBRATION
from benchmarks.recipe.trainer import Rates, Trainer, held_out_loss, model_of
from tf_optzoo._tools.recipe.rates import Constants, schedule, treatments
from tf_optzoo._tools.recipe.roles import parts_of

FACTORS = {"matrix": 1.6, "table": 2.0, "head": 2.0, "vector": 2.0, "pretrained": 2.0}
FACTORS |= {"shrinkage": 2.0, "rows_shrinkage": 1.6}
FACTORS |= {"momentum": 2.0, "beta_1": 2.0, "warm_up": 2.5, "hold": 2.5}
FACTORS |= {"length_power": 1.6, "rows_power": 1.6, "inputs_power": 1.6, "block_power": 1.6}
_SMALL_GAIN = 0.02


@functools.cache
def _trainer(name: str) -> Trainer:
    task = CALIBRATION[name]
    model = model_of(task)
    parts = parts_of(model, task.pretraining is not None)
    given = zip(parts, treatments(parts, task.steps, Constants()), strict=True)
    groups = tf_optzoo.matrix_groups(model) + [
        tf_optzoo.Group(
            [part.variable], layer_adaptation=own.takes_muon, matrix_block=own.block, required=False
        )
        for part, own in given
    ]
    optimizer = tf_optzoo.Muon(1.0, coefficients="cubic", global_clipnorm=1.0, groups=groups)
    return Trainer(task, optimizer)


def recipe_loss(log: TrialLog, name: str, constants: Constants, seed: int) -> float:
    """The validation loss that `recipe` would reach with these constants."""
    task = CALIBRATION[name]
    parts = parts_of(model_of(task), task.pretraining is not None)
    given = zip(parts, treatments(parts, task.steps, constants), strict=True)
    peaks, decays, *_ = zip(*(own for part, own in given if part.variable.trainable), strict=True)
    factors = np.asarray(schedule(1.0, task.steps, constants)(np.arange(task.steps)))
    rates = Rates(factors, peaks, decays)
    momenta = {field: getattr(constants, field) for field in ("momentum", "beta_1", "beta_2")}

    def measure() -> float:
        for field, value in momenta.items():
            setattr(_trainer(name).optimizer, field, value)
        return held_out_loss(task, _trainer(name).train(task.steps, seed, rates), "validation")

    # A constant that does not reach this task then costs it no run.
    digest = hashlib.sha256(np.concatenate(rates).astype("float32").tobytes()).hexdigest()[:16]
    return log.result({"task": name, "seed": seed, "rates": digest, **momenta}, measure)


def _ratio(path: Path, constants: Constants, name: str) -> float:
    log = TrialLog(path)
    baseline = adamw_loss(log, name, tuned_adamw(log, name).settings, TUNING_SEED)
    return recipe_loss(log, name, constants, TUNING_SEED) / baseline


def score(in_parallel: Callable[..., Any], path: Path, changes: Settings) -> float:
    """The mean excess over AdamW. Large gains count less, so that they pay for no task's loss."""
    constants = dataclasses.replace(Constants(), **changes)
    ratios = list(in_parallel(functools.partial(_ratio, path, constants), CALIBRATION))
    excess = np.log(ratios)
    gains = _SMALL_GAIN * np.log1p(np.maximum(-excess, 0) / _SMALL_GAIN)
    result = float(np.mean(np.maximum(excess, 0) - gains))
    changed = {name: x for name, x in changes.items() if x != getattr(Constants, name)}
    print(f"{result:+.4f}", *(f"{ratio:.3f}" for ratio in ratios), changed, flush=True)
    return result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=40, help="sets of constants to try")
    parser.add_argument("--workers", type=int, default=1, help="processes of one thread each")
    parser.add_argument("--log", type=Path, default=Path("outputs/calibration.jsonl"))
    given = parser.parse_args()
    given.log.parent.mkdir(parents=True, exist_ok=True)
    start = {name: getattr(Constants, name) for name in FACTORS}
    with workers(given.workers) as in_parallel:
        print(tune(functools.partial(score, in_parallel, given.log), start, given.trials, FACTORS))
