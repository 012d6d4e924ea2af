"""Training runs whose settings are arguments of one compiled program, so that trials are cheap."""

import functools
import math
import re
from collections.abc import Callable, Mapping
from typing import Any

import jax
import keras
import numpy as np
from jax import numpy as jnp

from benchmarks.common.training_tasks import Task

Settings = Mapping[str, float]
# From the model, the learning rate and further groups.
MakeOptimizer = Callable[[keras.Model, Any, list[Any]], Any]

SHARED: dict[str, Any] = {"weight_decay": 0.1, "global_clipnorm": 1.0}
VECTORS = "bias|gamma|beta"
# The variables that a setting gives a learning rate of their own.
ROLES = {"embedding_rate": "embeddings$", "head_rate": f"^head/|{VECTORS}"}
# On a CPU, XLA's convolutions are ten times slower inside a loop, so there Python loops.
ON_CPU = jax.default_backend() == "cpu"


def rate_at(count: Any, peak: Any, warm_up: Any, power: Any, steps: Any) -> Any:
    """A linear warm-up, then a decay as `1 − progress^power`, or as a cosine if `power` is 0."""
    progress = jnp.clip((count - warm_up) / (steps - warm_up), 0.0, 1.0)
    decay = jnp.where(power > 0, 1 - progress**power, (1 + jnp.cos(jnp.pi * progress)) / 2)
    return peak * jnp.where(count + 1 < warm_up, (count + 1) / warm_up, decay)


def schedule_of(settings: Settings, steps: int) -> tuple[float, ...]:
    """The arguments of `rate_at` after the count."""
    warm_up, power = settings["warm_up"] * steps, settings.get("decay_power", 0.0)
    return settings["learning_rate"], warm_up, power, steps


def configure(optimizer: Any, settings: Settings) -> None:
    """Give the optimizer those settings that it has. `momentum` is also Adam's `beta_1`."""
    if isinstance(optimizer, keras.optimizers.Muon):
        optimizer.momentum.assign(settings["momentum"])
        optimizer.adam_beta_1.assign(settings["momentum"])
        optimizer.adam_beta_2.assign(settings["beta_2"])
        return
    values = {"beta_1": settings["momentum"], **settings}
    for name in ("beta_1", "beta_2", "momentum", "shampoo_beta", "weight_decay"):
        if name in values and getattr(optimizer, name, None) is not None:
            setattr(optimizer, name, values[name])


def built_optimizer(
    make: MakeOptimizer, model: keras.Model, learning_rate: Any, groups: list[Any]
) -> Any:
    optimizer = make(model, learning_rate, groups)
    optimizer.exclude_from_weight_decay(var_names=[VECTORS])
    optimizer.build(model.trainable_variables)
    return optimizer


@functools.cache
def first_weights(task: Task, seed: int) -> list[Any]:
    keras.utils.set_random_seed(seed)
    return [variable.value for variable in task.build_model().trainable_variables]


@functools.cache
def _evaluation(task: Task, split: str, batches: int) -> Callable[[list[Any]], Any]:
    model, data = task.build_model(), jnp.asarray(getattr(task.data, split))
    keys = jax.random.split(jax.random.key(99), batches)
    draw = jax.vmap(lambda key: task.draw(data, key, task.batch_size))
    pairs = list(zip(*map(np.asarray, jax.jit(draw)(keys)), strict=True))
    batch_loss = jax.jit(functools.partial(_loss, task, model))
    return lambda weights: np.mean([batch_loss(weights, *pair) for pair in pairs])


def held_out_loss(task: Task, weights: list[Any], split: str, batches: int) -> float:
    """The mean loss over batches of a split, which are the same for every run."""
    loss = float(_evaluation(task, split, batches)(weights))
    return loss if math.isfinite(loss) else math.inf


def _loss(task: Task, model: keras.Model, weights: Any, inputs: Any, targets: Any) -> Any:
    others = [v.value for v in model.non_trainable_variables]
    return task.loss(targets, model.stateless_call(weights, others, inputs)[0])


class Trainer:
    """Runs of one optimizer at one batch size. A seed fixes the first weights and the batches."""

    def __init__(self, task: Task, make: MakeOptimizer, batch_size: int | None = None) -> None:
        self.task, self.batch_size = task, batch_size or task.batch_size
        self.model = task.build_model()
        self.optimizer = built_optimizer(make, self.model, 0.0, [])
        self.data = jnp.asarray(task.data.training)
        self.advance = jax.jit(self._step if ON_CPU else self._all_steps)

    def train(self, settings: Settings, steps: int, seed: int) -> list[Any]:
        """The weights at the end of a run."""
        configure(self.optimizer, settings)
        carried = first_weights(self.task, seed), [v.value for v in self.optimizer.variables]
        factors = [self._rate_factor(settings, v.path) for v in self.model.trainable_variables]
        schedule = np.array(schedule_of(settings, steps), "float32")
        others = jax.device_put((schedule, np.array(factors, "float32"), jax.random.key(seed)))
        for count in range(steps) if ON_CPU else [steps]:
            carried = self.advance(count, carried, self.data, *others)
        return carried[0]

    @staticmethod
    def _rate_factor(settings: Settings, path: str) -> float:
        roles = (name for name in ROLES if name in settings and re.search(ROLES[name], path))
        return settings[next(roles, "learning_rate")] / settings["learning_rate"]

    def _step(
        self, count: Any, carried: Any, data: Any, schedule: Any, factors: Any, key: Any
    ) -> Any:
        (weights, state), optimizer = map(list, carried), self.optimizer
        rate_index = [v is optimizer.learning_rate for v in optimizer.variables].index(True)
        state[rate_index] = rate_at(count, *schedule)
        batch = self.task.draw(data, jax.random.fold_in(key, count), self.batch_size)
        gradients = jax.grad(functools.partial(_loss, self.task, self.model))(weights, *batch)
        moved, state = optimizer.stateless_apply(state, gradients, weights)
        # This is what a group's `lr_multiplier` does, but that one is compiled in.
        scaled = [
            jnp.where(factor == 1, new, (old + factor * (new - old)).astype(new.dtype))
            for old, new, factor in zip(weights, moved, factors, strict=True)
        ]
        return scaled, list(state)

    def _all_steps(self, steps: Any, carried: Any, *others: Any) -> Any:
        return jax.lax.fori_loop(0, steps, lambda i, last: self._step(i, last, *others), carried)
