"""What earlier releases saved opens, and trains on as it would have."""

import json
import pickle
import shutil
import zipfile

import keras
import numpy as np
import pytest
from packaging.version import Version

from tests.engine.saving import compact, release_0_3
from tests.support import ROOT, assert_close, values
from tests.support.quadratic import entries_of, relative_error
from tests.support.resuming import load_into, second_half
from tests.support.table import QUICK
from tf_optzoo._engine.classes.configurable import state_of

SAVED = ROOT / "tests" / "saved"
each_kind = pytest.mark.parametrize("kind", compact.KINDS)


def each(names, quick):
    rows = [pytest.param(name, marks=() if name in quick else pytest.mark.slow) for name in names]
    return pytest.mark.parametrize("name", rows)


def skip_on_an_earlier_keras(folder, kind):
    with zipfile.ZipFile(folder / "model.keras") as archive:
        written_by = json.loads(archive.read("metadata.json"))["keras_version"]
    if kind in ("keras", "pickle") and Version(keras.version()) < Version(written_by):
        pytest.skip("Keras does not open the models of a later Keras")


@each_kind
@each(sorted(folder.name for folder in SAVED.glob("format-1/*")), QUICK)
def test_files_of_format_1(name, kind):
    skip_on_an_earlier_keras(folder := SAVED / "format-1" / name, kind)
    assert_close(second_half(name, folder, kind), np.load(folder / "expected.npy"))


@each_kind
@each(compact.RUNS, ["int4"])
def test_files_of_format_2(name, kind):
    skip_on_an_earlier_keras(folder := SAVED / "format-2" / name, kind)
    model = compact.loaded(folder, kind, **compact.RUNS[name])
    start, expected = values(model.weights), np.load(folder / "expected.npy")
    # On another processor, a few elements may be rounded the other way.
    assert relative_error(compact.train(model, 2), expected, start) < 0.01


def test_sharpness_aware_models_of_release_0_2():
    skip_on_an_earlier_keras(SAVED / "format-2" / "int4", "keras")
    sam = keras.saving.load_model(SAVED / "release-0.2" / "sam.keras")
    assert (sam.rho, sam.optimizer.iterations.numpy()) == (0.1, 3)

    sam.optimizer.reset()
    sam.model.compile(sam.optimizer, "mse")
    sam.load_weights(SAVED / "release-0.2" / "shared.weights.h5")
    assert sam.optimizer.iterations.numpy() == 3


def tolerance(name):
    return 0.004 if name == "bfloat16" else 1e-4


@each_kind
@each(release_0_3.OPTIMIZERS, ["SWA"])
def test_files_of_release_0_3(name, kind):
    skip_on_an_earlier_keras(folder := SAVED / "release-0.3" / name, kind)
    if kind == "keras":
        model = keras.saving.load_model(folder / "model.keras")
    elif kind == "pickle":
        model = pickle.loads((folder / "model.pickle").read_bytes())
    else:
        load_into(model := release_0_3.compiled(name), folder, kind)
    if name == "recipe" and kind in ("weights", "checkpoint"):
        assert_recipe_is_taken_up(model, folder)
    else:
        expected = np.load(folder / "expected.npy")
        assert_close(release_0_3.second_half(name, model), expected, tolerance(name))


def assert_recipe_is_taken_up(model, folder):
    """The script's new `recipe` has all the saved state, and goes on with its own steps."""
    saved = keras.saving.load_model(folder / "model.keras")
    model.optimizer.build(model.trainable_variables)
    assert model.optimizer.iterations.numpy() == 4
    for old, new in zip(entries_of(saved.optimizer), entries_of(model.optimizer), strict=True):
        assert_close(values(new.slots[name] for name in old.slots), values(old.slots.values()), 0)
    start = values(model.weights)
    assert 0 < np.abs(release_0_3.second_half("recipe", model) - start).max() < 0.5
    assert state_of(model.optimizer).ledger.state_of("rule")["scale_0"].numpy() == 1


@pytest.mark.parametrize("kind", ["interrupted", "finished"])
@each(release_0_3.BACKED_UP, ["SWA"])
def test_backups_of_release_0_3(name, kind, tmp_path):
    folder, steps = SAVED / "release-0.3" / name, []
    shutil.copytree(folder / kind, tmp_path / kind)
    count = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda batch, logs: steps.append(batch)
    )
    model = release_0_3.backed_up(name, tmp_path / kind, count)
    assert len(steps) == (10 if kind == "interrupted" else 0)
    expected = np.load(folder / "resumed.npy")
    assert model.optimizer.iterations.numpy() == 12
    if (name, kind) != ("recipe", "interrupted"):  # That goes on with `Auto`'s steps.
        assert_close(release_0_3.training_weights(model), expected, tolerance(name))
    if (name, kind) == ("recipe", "finished"):
        with np.load(*(folder / kind).glob("*.npz")) as backup:
            saved = [backup[key] for key in backup if key.startswith("optimizer.")]
        for entry in entries_of(model.optimizer):
            for slot in entry.slots.keys() & {"buffer", "momentum", "second_moment"}:
                assert any(np.array_equal(entry.slots[slot].numpy(), x) for x in saved), slot
