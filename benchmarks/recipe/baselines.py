"""What `recipe` is compared with: AdamW after ten trials, and Keras' Adam as it comes."""

import functools

import keras
import numpy as np

import tf_optzoo
from benchmarks.common.search import Settings, Tuned, tune
from benchmarks.common.trial_log import TrialLog
from benchmarks.recipe.tasks import TASKS
from benchmarks.recipe.trainer import Rates, Trainer, held_out_loss, model_of

TUNING_SEED, SEEDS, TRIALS = 0, (1, 2, 3), 10
_START = {"learning_rate": 0.01, "weight_decay": 0.1, "beta_1": 0.9, "warm_up": 0.1}
_FACTORS = {"learning_rate": 2.0, "weight_decay": 4.0, "beta_1": 2.5, "warm_up": 3.0}


def split_of(seed: int) -> str:
    return "validation" if seed == TUNING_SEED else "test"


@functools.cache
def _adamw(name: str) -> Trainer:
    return Trainer(TASKS[name], tf_optzoo.Adam(1.0, beta_2=0.99, global_clipnorm=1.0))


def adamw_loss(log: TrialLog, name: str, settings: Settings, seed: int) -> float:
    """The rate warms up and then falls linearly to zero. Vectors have no decay."""
    task = TASKS[name]

    def measure() -> float:
        trainer, variables = _adamw(name), model_of(task).trainable_variables
        trainer.optimizer.beta_1 = settings["beta_1"]
        corners = -1, settings["warm_up"] * task.steps, task.steps
        rates = Rates(
            np.interp(range(task.steps), corners, (0, 1, 0)),
            [settings["learning_rate"]] * len(variables),
            [
                0 if v.name in ("bias", "gamma", "beta") else settings["weight_decay"]
                for v in variables
            ],
        )
        return held_out_loss(task, trainer.train(task.steps, seed, rates), split_of(seed))

    return log.result({"task": name, "optimizer": "AdamW", "seed": seed, **settings}, measure)


def tuned_adamw(log: TrialLog, name: str) -> Tuned:
    return tune(lambda own: adamw_loss(log, name, own, TUNING_SEED), _START, TRIALS, _FACTORS)


@functools.cache
def _adam(name: str) -> Trainer:
    return Trainer(TASKS[name], keras.optimizers.Adam())


def adam_loss(log: TrialLog, name: str, seed: int) -> float:
    task = TASKS[name]
    return log.result(
        {"task": name, "optimizer": "keras.Adam", "seed": seed},
        lambda: held_out_loss(task, _adam(name).train(task.steps, seed), split_of(seed)),
    )
