"""The package says which Keras it needs."""

import keras
import pytest

import tf_optzoo as zoo
from tests.support import ROOT


def test_an_old_keras_gets_one_sentence(monkeypatch):
    monkeypatch.setattr(keras, "__version__", "3.8.0")
    with pytest.raises(ImportError, match=r"needs Keras 3\.12 or later, and Keras 3\.8\.0"):
        exec((ROOT / "tf_optzoo" / "_requirements.py").read_text("utf-8"), {})


def test_keras_2_objects_are_told_of_keras_3():
    old = pytest.importorskip("tf_keras")
    for make in (
        lambda: zoo.addons.optimizers.LAMB(old.optimizers.schedules.CosineDecay(0.1, 10)),
        lambda: zoo.Lookahead(old.optimizers.Adam()),
        lambda: zoo.Group(old.layers.Dense(1)),
        lambda: zoo.from_keras(old.optimizers.Adam()),
        lambda: old.Sequential().compile(zoo.Adam()),
    ):
        with pytest.raises((TypeError, ValueError), match="Keras 3"):
            make()
