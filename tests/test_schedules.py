import copy
import importlib.util
import json

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_optzoo as zoo
from tests.support import assert_close, run_python
from tf_optzoo import schedules
from tf_optzoo._engine.options.schedule_end import warn_if_run_out

RATES = [
    (
        schedules.WarmUp(keras.optimizers.schedules.ExponentialDecay(1.0, 1, 0.5), 2, 0.2),
        [0.2, 0.6, 1, 0.5, 0.25],
    ),
    (schedules.WarmUp(0.5, 0), [0.5, 0.5]),
    (schedules.WarmupStableDecay(1.0, 2, 1, 2, 0.2), [0, 0.5, 1, 1, 0.6, 0.2, 0.2]),
    (schedules.WarmupStableDecay(1.0, 0, 0, 3, decay="cosine"), [1, 0.75, 0.25, 0]),
    (schedules.WarmupStableDecay(1.0, 0, 0, 4, decay="sqrt"), [1, 0.5]),
    (schedules.OneCycle(1.0, 5, 0.6, 10, 10), [0.1, 0.55, 1, 0.505, 0.01, 0.01]),
    (schedules.TriangularCyclicalLearningRate(1, 3, 2), [1, 2, 3, 2, 1, 2, 3]),
    (schedules.Triangular2CyclicalLearningRate(1, 3, 1), [1, 3, 1, 2, 1, 1.5]),
    (schedules.ExponentialCyclicalLearningRate(1, 3, 1, gamma=0.5), [1, 2, 1, 1.25]),
    (schedules.CyclicalLearningRate(1, 3, 1, keras.activations.relu), [1, 3, 1, 5]),
]


@pytest.mark.parametrize(("schedule", "rates"), RATES, ids=[type(s).__name__ for s, _ in RATES])
def test_rates_after_saving_and_under_xla(schedule, rates):
    saved = json.loads(json.dumps(keras.optimizers.schedules.serialize(schedule)))
    compiled = tf.function(keras.optimizers.schedules.deserialize(saved).__call__, jit_compile=True)
    assert_close([schedule(step) for step in range(len(rates))], rates)
    assert_close([compiled(tf.constant(step, "int64")) for step in range(len(rates))], rates)


@pytest.mark.slow
@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")
def test_one_cycle_agrees_with_pytorch():
    code = """
import torch
optimizer = torch.optim.SGD([torch.zeros(1)])
cycle = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.4, 47)
print([(cycle.get_last_lr()[0], optimizer.step(), cycle.step())[0] for _ in range(46)])
"""
    expected = json.loads(run_python("-c", code).splitlines()[-1])
    assert_close([schedules.OneCycle(0.4, 47)(step) for step in range(46)], expected, 1e-6)


def test_a_field_is_fixed_once_the_schedule_is_compiled():
    schedule = schedules.WarmUp(1.0, 4)
    schedule.warmup_steps = 2
    with pytest.raises(ValueError, match="warmup_steps=-1"):
        schedule.warmup_steps = -1
    assert tf.function(schedules.ByCalls(schedule, 1).__call__)(tf.constant(1)) == 0.5
    with pytest.raises(ValueError, match="Make a new schedule"):
        schedule.warmup_steps = 8
    copy.copy(schedule).warmup_steps = 8


KERAS = keras.optimizers.schedules


@pytest.mark.parametrize(
    ("schedule", "end"),
    [
        (schedules.WarmupStableDecay(0.01, 1, 2, 1), 4),
        (schedules.WarmUp(KERAS.CosineDecay(0.01, 70), 10), 80),
        (schedules.OneCycle(0.01, 50), 49),
        (KERAS.PolynomialDecay(0.01, 10, 0.001), 10),
        (KERAS.PolynomialDecay(0.01, 70, 0.001), None),
        (KERAS.CosineDecay(0.01, 95), None),
        (KERAS.PiecewiseConstantDecay([10, 20], [1.0, 0.1, 0.01]), None),
        (KERAS.ExponentialDecay(0.01, 10, 0.5), None),
        (schedules.WarmUp(0.01, 10), None),
        (schedules.TriangularCyclicalLearningRate(0, 1, 5), None),
    ],
)
def test_a_schedule_that_has_run_out_warns_once(schedule, end, recwarn):
    for _ in range(2):
        warn_if_run_out(schedule, keras.Variable(100, dtype="int32", trainable=False))
    messages = [str(each.message) for each in recwarn if each.category is UserWarning]
    assert [f"after {end} updates" in message for message in messages] == [True] * bool(end)


def test_fit_says_that_its_schedule_has_run_out():
    model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
    schedule = keras.optimizers.schedules.CosineDecay(0.1, 4)
    model.compile(zoo.SGD(schedule, jit_compile=False), "mse")
    with pytest.warns(UserWarning, match="ran out after 4 updates, so the last 16 of 20"):
        model.fit(np.ones((20, 2)), np.ones(20), batch_size=1, verbose=0)
