"""Runs of the tasks of `suite.py`. A seed fixes the first weights and the batches."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import keras
import numpy as np

from benchmarks.recipe.data import Data, Examples
from benchmarks.recipe.tasks import Task

PRETRAINING_RATE = 5e-3


class Weights(NamedTuple):
    trained: list[Any]
    others: list[Any]


class Rates(NamedTuple):
    """Stands for an optimizer's schedule and groups, so that a new trial needs no compilation.

    `schedule` has a factor for each step, and the others have a value for each trained variable.
    """

    schedule: np.ndarray
    peaks: Sequence[float]
    decays: Sequence[float]


@functools.cache
def data_of(task: Task) -> Data:
    return task.load()


@functools.cache
def model_of(task: Task) -> keras.Model:
    return task.build(data_of(task), task.width)


def loss_of(task: Task) -> keras.Loss:
    if data_of(task).training.targets.dtype.kind == "i":
        return keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    return keras.losses.MeanSquaredError()


@functools.cache
def first_weights(task: Task, seed: int) -> Weights:
    keras.utils.set_random_seed(seed)
    model = task.build(data_of(task), task.width)
    fresh = [
        [v.value for v in x] for x in (model.trainable_variables, model.non_trainable_variables)
    ]
    if task.pretraining is None:
        return Weights(*fresh)
    trained, others = _pretrained(task.pretraining)
    return Weights([*trained[:-2], *fresh[0][-2:]], others)  # The head's kernel and bias are last.


@functools.cache
def _pretrained(task: Task) -> Weights:
    rate = keras.optimizers.schedules.CosineDecay(PRETRAINING_RATE, task.steps)
    return Trainer(task, keras.optimizers.AdamW(rate)).train(task.steps, 0)


def _loss(task: Task, trained: Any, others: Any, batch: Examples, training: bool) -> Any:
    inputs = batch.inputs if len(batch.inputs) > 1 else batch.inputs[0]
    outputs, others = model_of(task).stateless_call(trained, others, inputs, training=training)
    return loss_of(task)(batch.targets, outputs), others


_evaluated = jax.jit(_loss, static_argnums=(0, 4))


def held_out_loss(task: Task, weights: Weights, split: str) -> float:
    loss = float(_evaluated(task, *weights, getattr(data_of(task), split), False)[0])
    return float(f"{loss:.5g}") if math.isfinite(loss) else math.inf


def batches(task: Task, steps: int, seed: int) -> Iterator[Examples]:
    """Each epoch has an order of its own."""
    random, examples = np.random.default_rng(seed), data_of(task).training
    count, size = len(examples.targets), steps * task.batch_size
    order = np.concatenate([random.permutation(count) for _ in range(math.ceil(size / count))])
    return map(examples.at, order[:size].reshape(steps, -1))


class Trainer:
    """Runs of one optimizer. For a run with `Rates`, it must have a rate of 1 and no decay."""

    def __init__(self, task: Task, optimizer: Any) -> None:
        self.task, self.optimizer = task, optimizer
        optimizer.build(model_of(task).trainable_variables)
        self.advance = jax.jit(self._step)

    def train(self, steps: int, seed: int, rates: Rates | None = None) -> Weights:
        weights, state = first_weights(self.task, seed), [v.value for v in self.optimizer.variables]
        given = rates and jax.device_put(Rates._make(np.asarray(x, "float32") for x in rates))
        for count, batch in enumerate(batches(self.task, steps, seed)):
            weights, state = self.advance(count, weights, state, batch, given)
        return weights

    def _step(self, count: Any, weights: Weights, state: Any, batch: Examples, rates: Any) -> Any:
        gradients, others = jax.grad(_loss, 1, has_aux=True)(self.task, *weights, batch, True)
        if rates is None:
            trained, state = self.optimizer.stateless_apply(state, gradients, weights.trained)
        else:
            zeros = [jax.numpy.zeros_like(weight) for weight in weights.trained]
            moves, state = self.optimizer.stateless_apply(state, gradients, zeros)
            trained = [
                old + rates.schedule[count] * peak * (move - decay * old)
                for old, move, peak, decay in zip(weights.trained, moves, *rates[1:], strict=True)
            ]
        return Weights(list(trained), list(others)), list(state)
