"""The module paths, names and files of the releases still work."""

import functools
import importlib
import json
import pickle
from pathlib import Path

import keras
import pytest

import tf_optzoo as zoo
from tests.support import run_python

from .models import X, Y, network

RELEASED = Path(__file__).parent / "released"
NAMES = json.loads((RELEASED / "names.json").read_text("utf-8"))
# Pickles of release 0.1 name these.
NAMES |= {"tf_optzoo._engine.groups": ["Group"], "tf_optzoo._engine.selection": ["Saved"]}


def test_every_released_module_imports_with_its_names():
    for path, names in NAMES.items():
        module = importlib.import_module(path)
        assert functools.reduce(getattr, path.split(".")[1:], zoo) is module
        assert [name for name in names if not hasattr(module, name)] == [], path
        assert set(getattr(module, "__all__", names)) >= set(names), path


@pytest.mark.slow
def test_an_old_path_may_be_a_program_s_first_import():
    run_python("-c", "import tf_optzoo.takeover; from tf_optzoo.range_test import RangeTest")


def test_pickled_results_and_callbacks():
    loaded = pickle.loads((RELEASED / "tools.pickle").read_bytes())
    comparison, row, test, minimized, image, *callbacks = loaded
    assert comparison.rows == [row]
    assert test == zoo.RangeTest(0.1, [0.5], [1.0], [1.0])
    assert (minimized.converged, image.history) == (False, {"total": [1.0]})
    model = network()
    model.compile(zoo.SGD(), "mse")
    history = model.fit(X, Y, verbose=0, callbacks=callbacks).history
    assert (history["sparsity"], history["skipped"]) == ([0.5], [0])


def test_sharpness_aware_models():
    sam = keras.saving.load_model(RELEASED / "sam.keras")
    assert (sam.rho, sam.optimizer.iterations.numpy()) == (0.1, 3)

    sam.optimizer.reset()
    sam.model.compile(sam.optimizer, "mse")
    sam.load_weights(RELEASED / "shared.weights.h5")
    assert sam.optimizer.iterations.numpy() == 3
