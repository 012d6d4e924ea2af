"""`state_dtype`."""

import keras
import numpy as np
import pytest
from keras import ops

import tf_optzoo as zoo
from tests.support import values
from tests.support.quadratic import (
    descend,
    gradients,
    relative_error,
    slots_of,
    state_bytes,
    variables,
)
from tests.support.selection import every_backend
from tests.support.table import VARIED, rows
from tf_optzoo._engine.state.codes import Blockwise
from tf_optzoo._engine.state.rounding import uniform

pytestmark = every_backend

each_type = pytest.mark.parametrize("dtype", ["bfloat16", "int8"])


@pytest.mark.parametrize(("dtype", "limit"), [("bfloat16", 4.05), ("int8", 2.1)])
@pytest.mark.parametrize("shape", [(384, 12, 32), (3, 3, 64, 64), (1000, 257), (100_003,)])
def test_bytes_a_weight(dtype, limit, shape):
    optimizer = zoo.AdamW(state_dtype=dtype)
    optimizer.build([keras.Variable(np.zeros(shape, "float32"))])
    assert state_bytes(optimizer) / np.prod(shape) <= limit


# These have no state of the weight's size, or need all of it in full precision.
NOTHING_TO_CODE = ("SGD", "ConditionalGradient", "Adafactor", "Ftrl", "COCOB")


@rows(quick=["AdamW", "Lookahead"], always=VARIED)
def test_every_optimizer_stays_near_float32(make):
    start = values(variables())
    expected = descend(make(jit_compile=False), variables(), range(8))
    optimizer = make(jit_compile=False, state_dtype="int8")
    error = relative_error(descend(optimizer, variables(), range(8)), expected, start)
    name = type(optimizer).__name__
    assert any(v.dtype == "int8" for v in optimizer.variables) == (name not in NOTHING_TO_CODE)
    assert (error == 0) if name in NOTHING_TO_CODE else (1e-5 < error < 0.05)


@each_type
def test_compiled_updates_stay_near_float32(dtype):
    start, expected = values(variables()), descend(zoo.AdamW(0.01), variables(), range(20))
    actual = descend(zoo.AdamW(0.01, state_dtype=dtype), variables(), range(20))
    assert 0 < relative_error(actual, expected, start) < {"bfloat16": 0.005, "int8": 0.06}[dtype]


@each_type
@pytest.mark.backends("tensorflow", "torch")  # Its many eager steps take two minutes on JAX.
def test_soap_does_not_amplify_rounding_where_there_is_no_gradient(dtype):
    random = np.random.default_rng(0)
    low_rank = random.standard_normal((64, 4)) @ random.standard_normal((12, 4, 64))

    def distance(state_dtype):
        weight = keras.Variable(np.zeros((64, 64), "float32"))
        optimizer = zoo.SOAP(state_dtype=state_dtype, jit_compile=False)
        for gradient in low_rank.astype("float32"):
            optimizer.apply([gradient], [weight])
        return np.linalg.norm(weight.numpy())

    assert distance(dtype) < 1.1 * distance("float32")


def test_groups_choose_the_type_and_some_state_stays_whole():
    groups = [zoo.Group("head", state_dtype="bfloat16")]
    optimizer = zoo.ScheduleFreeAdamW(state_dtype="int8", groups=groups, use_ema=True)
    optimizer.build(variables())
    small = {v.name: v.dtype for v in optimizer.variables if v.dtype in ("int8", "bfloat16")}
    assert small == {
        "body_embeddings_second_moment": "int8",
        "head_kernel_second_moment": "bfloat16",
    }


@each_type
def test_a_slow_average_does_not_stall(dtype):
    weight, optimizer = keras.Variable(np.zeros((32, 128), "float32")), zoo.Adam(state_dtype=dtype)
    first, later = np.ones((2, 32, 128), "float32")
    later[:, 1:] = 0  # The first column keeps each block's largest value up.
    optimizer.apply([first], [weight])
    later[:, 0] = 0.001**0.5
    for _ in range(300):
        optimizer.apply([later], [weight])
    second = slots_of(optimizer)["slot.0.second_moment"][:, 1:]
    assert second.mean() == pytest.approx(0.001 * 0.999**300, rel=0.02)


def test_a_second_moment_never_rounds_to_zero():
    weight, optimizer = keras.Variable(np.zeros(4096, "float32")), zoo.Adam(state_dtype="int8")
    gradient = np.tile(np.array([1.0, 1e-9, 0.0, -1e-6], "float32"), 1024)
    optimizer.apply([gradient], [weight])
    np.testing.assert_array_equal(slots_of(optimizer)["slot.0.second_moment"] > 0, gradient != 0)


@each_type
def test_calls_that_make_no_update_change_nothing(dtype):
    trained = variables("bfloat16")
    optimizer = zoo.AdamW(0.01, state_dtype=dtype, weight_rounding="kahan", skip_nonfinite=True)
    before, slots = descend(optimizer, trained, range(3)), slots_of(optimizer)
    optimizer.apply([np.full_like(g, np.nan) for g in gradients(0)], trained)
    np.testing.assert_array_equal(values(trained), before)
    np.testing.assert_equal(slots_of(optimizer), slots)


@pytest.mark.parametrize("nonnegative", [False, True])
@pytest.mark.parametrize("threshold", [0.0, 0.5, 1.0])
def test_encoding_what_was_decoded_gives_the_same_levels(threshold, nonnegative):
    code = Blockwise.for_shape((200, 256), 0, nonnegative)
    levels = np.tile(np.maximum(np.arange(-128, 128), -127 - nonnegative).astype("int8"), (200, 1))
    scales = -np.geomspace(1e-20, 1e30, 200, dtype="float32")[:, None]
    decoded = code.decode(list(map(ops.convert_to_tensor, (levels, scales))), "float32")
    np.testing.assert_equal(
        list(map(ops.convert_to_numpy, code.encode(decoded, threshold))), [levels, scales]
    )


@pytest.mark.parametrize("wrap", [lambda optimizer: optimizer, zoo.Lookahead], ids=["", "wrapped"])
def test_variables_of_one_shape_are_rounded_independently(wrap):
    biases = [keras.Variable(np.ones(2048), dtype="bfloat16") for _ in range(4)]
    optimizer = wrap(zoo.SGD(1e-3, weight_rounding="stochastic", jit_compile=False))
    for _ in range(6):
        optimizer.apply([-np.ones(2048, "float32")] * 4, biases)
    assert np.abs(np.corrcoef(values(biases).reshape(4, -1)) - np.eye(4)).max() < 0.08


def test_the_summary_names_what_stays_whole():
    def last_line(optimizer):
        lines = []
        optimizer.build(variables())
        optimizer.summary(lambda text: lines.extend(text.splitlines()))
        return lines[-1]

    whole = last_line(zoo.ScheduleFreeAdamW(state_dtype="int8", use_ema=True))
    assert whole == "Kept in full precision, whatever the `state_dtype`: iterate, moving_average."
    for plain in (zoo.ScheduleFreeAdamW(), zoo.Adam(state_dtype="int8")):
        assert last_line(plain).startswith("Trained:")


def test_random_numbers_are_uniform_and_unrelated():
    def draw(iteration, name="momentum"):
        numbers = uniform(ops.array(iteration), name, ops.arange(256), (256,))
        return ops.convert_to_numpy(numbers).ravel()

    first = draw(0)
    counts, _ = np.histogram(first, 16, (0, 1))
    assert counts.sum() == 65536
    assert np.abs(counts - 4096).max() < 4 * 64
    for other in (draw(1), draw(0, "weight"), np.roll(first, 1), np.roll(first, 256)):
        assert abs(np.corrcoef(first, other)[0, 1]) < 4 / 256


@pytest.mark.parametrize(("dtype", "rounding"), [("bfloat16", "stochastic"), ("int8", "kahan")])
def test_a_run_resumes_exactly(dtype, rounding):
    def make():
        return zoo.AdamW(0.01, state_dtype=dtype, weight_rounding=rounding)

    trained, optimizer, saved = variables("bfloat16"), make(), {}
    descend(optimizer, trained, range(3))
    optimizer.save_own_variables(saved)
    copies, resumed = variables("bfloat16"), make()
    for copy, weight in zip(copies, trained, strict=True):
        copy.assign(ops.copy(weight.value))
    resumed.load_own_variables({key: np.array(value) for key, value in saved.items()})
    expected = descend(optimizer, trained, range(3, 6))
    np.testing.assert_array_equal(descend(resumed, copies, range(3, 6)), expected)


def test_a_file_moves_between_state_types(tmp_path):
    def compiled(dtype):
        model = keras.Sequential([keras.Input((64,)), keras.layers.Dense(64, name="body")])
        model.compile(zoo.Adam(state_dtype=dtype), "mse", jit_compile=False)
        model.optimizer.build(model.trainable_variables)
        return model

    model = compiled("float32")
    model.train_on_batch(*np.random.default_rng(0).standard_normal((2, 8, 64)))
    expected = slots_of(model.optimizer)["slot.0.momentum"]
    for dtype in ("int8", "bfloat16", "float32"):
        model.save_weights(tmp_path / "run.weights.h5")
        model = compiled(dtype)
        model.load_weights(tmp_path / "run.weights.h5")
        assert 0 < relative_error(slots_of(model.optimizer)["slot.0.momentum"], expected, 0) < 0.02


def test_reset_and_first_values():
    trained, optimizer = variables(), zoo.Adagrad(state_dtype="int8", jit_compile=False)
    optimizer.build(trained)
    fresh = slots_of(optimizer)
    np.testing.assert_allclose(fresh["slot.0.sum_of_squares"], 0.1, 1e-6)
    descend(optimizer, trained, range(1))
    optimizer.reset()
    np.testing.assert_equal(slots_of(optimizer), fresh)


def test_bad_types_and_late_changes_are_refused():
    with pytest.raises(ValueError, match="int2"):
        zoo.Adam(state_dtype="int2")
    with pytest.raises(ValueError, match="float16"):
        zoo.Group("head", state_dtype="float16")
    optimizer = zoo.Adam()
    optimizer.build(variables())
    for name, value in {"state_dtype": "int8", "shard_state": True}.items():
        with pytest.raises(ValueError, match=f"`{name}` decides which state there is"):
            setattr(optimizer, name, value)
