import keras
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tf_optzoo as zoo
from tests.support import assert_close, draws, evaluated, everything, values, weights
from tests.support.table import VARIED, rows


@rows(always=VARIED)
def test_accumulation_equals_the_big_batch(make):
    options = everything(None) | {"groups": [zoo.Group("head", l2=0.1)], "jit_compile": False}
    small, big = (
        (weights(), make(**options | {"gradient_accumulation_steps": 3})),
        (weights(), make(**options)),
    )

    @settings(derandomize=True, deadline=None, max_examples=6, database=None)
    @given(st.integers(1, 1000), st.sets(st.integers(0, 2), max_size=2))
    def agree(seed, missing):
        parts = [draws(seed + i) for i in range(3)]
        for i, part in enumerate(parts):
            small[1].apply([None, *part[1:]] if i in missing else part, small[0])
            part[0] *= i not in missing
        big[1].apply([sum(each) / 3 for each in zip(*parts, strict=True)], big[0])
        assert_close(values(small[0]), values(big[0]))
        assert_close(evaluated(small[1], small[0]), evaluated(big[1], big[0]))
        assert small[1].iterations.numpy() == big[1].iterations.numpy()

    agree()


def test_a_variable_with_no_gradient_in_a_whole_cycle_stays():
    weight, optimizer = keras.Variable([1.0]), zoo.AdamW(0.1, gradient_accumulation_steps=2)
    seen = []
    for gradient in ([1.0], None, None, None):
        optimizer.apply([gradient], [weight])
        seen.append(float(weight.numpy()[0]))
    assert seen[0] == 1
    assert seen[1] == seen[2] == seen[3] == pytest.approx(0.9, abs=1e-3)


def test_a_bad_part_drops_its_whole_update():
    weight = keras.Variable([0.0])
    optimizer = zoo.SGD(1.0, gradient_accumulation_steps=2, skip_nonfinite=True)
    for gradient in (np.inf, 1.0, 2.0, 4.0):
        optimizer.apply([[gradient]], [weight])
    assert (weight.numpy(), optimizer.iterations.numpy(), optimizer.skipped_updates.numpy()) == (
        -3,
        1,
        1,
    )


def test_float8_scales_pass_through_as_their_maximum():
    scale, optimizer = keras.Variable([1.0]), zoo.Adam(gradient_accumulation_steps=2, clipvalue=0.1)
    scale.overwrite_with_gradient = True
    seen = []
    for proposal in (5.0, 3.0, 2.0, 4.0):
        optimizer.apply([[proposal]], [scale])
        seen.append(float(scale.numpy()[0]))
    assert seen == [1, 5, 5, 4]


def test_the_average_overwrites_only_at_an_update():
    options = {"use_ema": True, "ema_momentum": 0.5, "ema_overwrite_frequency": 2}
    weight, optimizer = (
        keras.Variable([0.0]),
        zoo.SGD(1.0, gradient_accumulation_steps=2, **options),
    )
    seen = []
    for _ in range(7):
        optimizer.apply([[1.0]], [weight])
        seen.append(float(weight.numpy()[0]))
    assert seen == [0, -1, -1, -1.5, -1.5, -2.5, -2.5]


class CountsVariables(zoo.Optimizer):
    def whole_model_state(self):
        return {"total": zoo.Slot()}

    def measure(self, gradient, weight, slots, step):
        return {"variables": keras.ops.ones_like(step.count)}

    def advance(self, totals, step):
        return {"total": step.state["total"] + 10 + totals["variables"]}

    def update(self, gradient, weight, slots, step):
        return weight, slots


def test_whole_model_state_sees_only_updates_and_the_variables_in_them():
    variables, optimizer = weights(), CountsVariables(gradient_accumulation_steps=2)
    seen = []
    for _ in range(4):
        optimizer.apply([None, *draws(1)[1:]], variables)
        seen.append(float(optimizer.whole_model_variable("total").numpy()))
    assert seen == [0, 12, 12, 24]
