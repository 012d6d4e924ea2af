"""The pickles of earlier releases open, wherever their classes have moved."""

import os
import pickle

import pytest

import tf_optzoo as zoo
from tests.support import ROOT
from tests.support.models import X, Y, network
from tests.support.selection import every_backend

pytestmark = every_backend


def unpickled(name):
    return pickle.loads((ROOT / "tests" / "saved" / name).read_bytes())


def test_results_and_callbacks_of_release_0_2():
    loaded = unpickled("release-0.2/tools.pickle")
    comparison, row, test, minimized, image, *callbacks = loaded
    assert comparison.rows == [row]
    assert test == zoo.RangeTest(0.1, [0.5], [1.0], [1.0])
    assert (minimized.converged, image.history) == (False, {"total": [1.0]})
    model = network()
    model.compile(zoo.SGD(), "mse")
    history = model.fit(X, Y, verbose=0, callbacks=callbacks).history
    assert (history["sparsity"], history["skipped"]) == ([0.5], [0])


def test_tools_of_release_0_3(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tools = unpickled("release-0.3/tools.pickle")
    assert tools["range_test"] == zoo.RangeTest(0.1, [0.5], [1.0], [1.0])
    assert (tools["lbfgs"].converged, tools["sharpness_aware"].rho) == (True, 0.1)
    assert tools["optimizer"].groups[0].lr_multiplier == tools["group"].lr_multiplier == 2
    model = network()
    model.compile(zoo.SGD(clipping=[tools["clipper"]]), "mse")
    history = model.fit(X, Y, verbose=0, callbacks=tools["callbacks"]).history
    assert (history["sparsity"], history["skipped"]) == ([0.5], [0])
    assert os.listdir("backups")


def test_a_resume_that_release_0_3_pickled_after_fit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model, resume = network(), unpickled("release-0.3/resume-after-fit.pickle")
    model.compile(zoo.SGD(), "mse")
    assert model.fit(X, Y, verbose=0, callbacks=[resume]).epoch == [0]
    assert model.fit(X, Y, epochs=2, verbose=0, callbacks=[resume]).epoch == [1]


@pytest.mark.parametrize("release", ["0.2", "0.3"])
def test_a_wrapped_model_and_a_loss_scaler(release):
    model, scaler = unpickled(f"release-{release}/wrappers.pickle")
    assert (type(model), model.rho) == (zoo.SharpnessAwareMinimization, 0.1)
    assert (type(scaler), scaler.initial_scale) == (zoo.LossScaleOptimizer, 4)
