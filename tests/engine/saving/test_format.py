"""Format 2: files that keep small state as it is stored."""

import json

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_optzoo as zoo
from tests.engine.saving.compact import KINDS, RUNS, compiled, loaded, record, train
from tests.support import ROOT
from tests.support.quadratic import descend, relative_error, slots_of, state_bytes, variables

SAVED = ROOT / "tests" / "saved" / "format-2"


def layout_of(optimizer):
    store = {}
    optimizer.save_own_variables(store)
    return json.loads(store["layout"].tobytes())


def test_int4_resumes_exactly_from_each_kind_of_file(tmp_path):
    expected = record(tmp_path, **RUNS["int4"])
    for kind in KINDS:
        np.testing.assert_array_equal(train(loaded(tmp_path, kind, **RUNS["int4"]), 2), expected)


@pytest.mark.parametrize("kind", ["weights", "checkpoint"])
@pytest.mark.parametrize("name", ["int8", "int4"])
def test_a_compact_file_moves_to_other_state_types(name, kind):
    saved = slots_of(loaded(SAVED / name, kind, **RUNS[name]).optimizer)
    assert all(np.any(x) for x in saved.values())
    whole = slots_of(loaded(SAVED / name, kind).optimizer)
    for key, x in saved.items():
        np.testing.assert_allclose(whole[key], x, 1e-5, err_msg=key)
    other = "int4" if name == "int8" else "int8"
    moved = slots_of(loaded(SAVED / name, kind, **RUNS[other]).optimizer)
    assert 0 < relative_error(moved["slot.0.momentum"], saved["slot.0.momentum"], 0) < 0.15


@pytest.mark.parametrize("name", ["int8", "int4"])
def test_a_checkpoint_waits_for_the_build_and_is_consumed(name, tmp_path):
    trained, optimizer, resumed = variables(), zoo.Adam(**RUNS[name]), zoo.Adam(**RUNS[name])
    descend(optimizer, trained, range(2))
    path = tf.train.Checkpoint(optimizer=optimizer).write(str(tmp_path / "run"))
    status = tf.train.Checkpoint(optimizer=resumed).read(path)
    resumed.build(variables())
    status.assert_consumed()
    np.testing.assert_equal(slots_of(resumed), slots_of(optimizer))


@pytest.mark.parametrize("dtype", ["bfloat16", "int8", "int4"])
def test_a_file_is_as_small_as_the_weights_and_the_state(dtype, tmp_path):
    model = keras.Sequential([keras.Input((1024,)), keras.layers.Dense(1024)])
    model.compile(zoo.AdamW(state_dtype=dtype), "mse")
    model.optimizer.build(model.trainable_variables)
    model.save_weights(tmp_path / "run.weights.h5")
    held = 4 * model.count_params() + state_bytes(model.optimizer)
    assert held < (tmp_path / "run.weights.h5").stat().st_size < 1.02 * held


def test_only_small_state_is_written_as_format_2():
    def layout(dtype="float32", **options):
        optimizer = zoo.Adam(**options)
        optimizer.build(variables(dtype))
        return layout_of(optimizer)

    for whole in (layout(), layout("bfloat16", weight_rounding="kahan")):
        assert whole["format"] == 1
        assert set(whole["variables"][0]) == {"path", "shape", "trainable", "rank", "slots"}
    assert layout(state_dtype="int8")["format"] == layout(factored=True)["format"] == 2
    assert zoo.Adam.from_config(zoo.Adam(factored=True).get_config()).factored


def test_a_missing_part_is_named_and_changes_nothing():
    model, store = compiled(**RUNS["int4"]), {}
    train(model, 1)
    model.optimizer.save_own_variables(store)
    train(model, 2)
    before = slots_of(model.optimizer)
    del store[lost := next(key for key in store if ".int4_" in key)]
    with pytest.warns(UserWarning, match=f"{lost} is missing"):
        model.optimizer.load_own_variables(store)
    np.testing.assert_equal(slots_of(model.optimizer), before)
