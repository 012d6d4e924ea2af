"""`weight_rounding`."""

import keras
import numpy as np
import pytest

import tf_optzoo as zoo
from tests.support import values
from tests.support.selection import every_backend

pytestmark = every_backend

each_rounding = pytest.mark.parametrize("rounding", ["stochastic", "kahan"])


def moved(optimizer, dtype="bfloat16", start=0.02, steps=300):
    weight = keras.Variable(np.full((64, 64), start, "float32"), dtype=dtype)
    before, gradient = values([weight]), keras.ops.ones((64, 64), dtype)
    for _ in range(steps):
        optimizer.apply([gradient], [weight])
    return before - values([weight])


@each_rounding
@pytest.mark.parametrize(("dtype", "start"), [("bfloat16", 0.02), ("float16", 0.5)])
def test_steps_below_the_resolution_count(rounding, dtype, start):
    optimizer = zoo.Adam(1e-5, weight_rounding=rounding, state_dtype="int8")
    distance = moved(optimizer, dtype, start)
    assert distance.mean() == pytest.approx(0.003, rel=0.05)
    assert (distance.std() < 1e-4) == (rounding == "kahan")


@pytest.mark.parametrize("make", [zoo.Adam, zoo.addons.optimizers.LazyAdam])
def test_the_default_keeps_them_and_a_saved_config_rounds_as_it_did(make):
    optimizer = make(1e-5)
    config = optimizer.get_config()
    for each in (optimizer, make.from_config(config)):
        assert moved(each, steps=10).mean() == pytest.approx(1e-4, rel=0.1)
    of_release_0_3 = make.from_config(config | {"weight_rounding": None})
    for each in (of_release_0_3, make(1e-5, weight_rounding="nearest")):
        assert not moved(each, steps=3).any()


@each_rounding
def test_a_wrapper_s_small_pull_counts_too(rounding):
    optimizer = zoo.Lookahead(zoo.SGD(1e-5, weight_rounding=rounding), 5, 0.2)
    assert moved(optimizer, steps=200).mean() == pytest.approx(0.2 * 200 * 1e-5, rel=0.15)


@each_rounding
def test_float32_weights_are_left_alone(rounding):
    actual = moved(zoo.Adam(1e-5, weight_rounding=rounding), "float32", steps=2)
    np.testing.assert_array_equal(actual, moved(zoo.Adam(1e-5), "float32", steps=2))


@each_rounding
@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_a_step_of_zero_keeps_every_kind_of_number(rounding, dtype):
    start = np.repeat(np.array([0, 1, -2, 0.3, 6e-8, 6e4], "float32"), 50)
    weight = keras.Variable(start, dtype=dtype)
    before = values([weight])
    zoo.SGD(weight_rounding=rounding).apply([np.zeros_like(start)], [weight])
    np.testing.assert_array_equal(values([weight]), before)


def test_an_overflow_still_shows():
    weight = keras.Variable([1.0, 1.0], dtype="bfloat16")
    zoo.SGD(weight_rounding="stochastic").apply([np.array([np.inf, np.nan], "float32")], [weight])
    np.testing.assert_array_equal(values([weight]), [-np.inf, np.nan])


@pytest.mark.parametrize("options", [{"weight_rounding": "kahan"}, {"shard_state": True}])
def test_a_subclass_that_writes_its_own_weights_is_refused(options):
    class Own(zoo.SGD):
        def update_step(self, gradient, variable, learning_rate):
            self.assign_sub(variable, learning_rate * gradient)

    with pytest.raises(ValueError, match="its own `update_step`"):
        Own(**options)
