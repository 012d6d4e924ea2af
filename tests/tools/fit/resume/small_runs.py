"""Runs that are too small to take any time, and a way to break them."""

import keras
import numpy as np
import pytest

import tf_optzoo as zoo
from tests.support.selection import BACKEND
from tests.tools.fit.resume.resumed_run import after_step

X = np.random.default_rng(0).standard_normal((12, 2)).astype("float32")
Y = np.arange(12) % 2


def quick_on_pytorch(test):
    """These fit several models, which only PyTorch does without compiling."""
    return test if BACKEND == "torch" else pytest.mark.slow(test)


class Crash(Exception):
    pass


def crash_after(steps):
    def crash():
        raise Crash

    return after_step(steps, crash)


def line(*layers, optimizer=None, loss="mse", **options):
    model = keras.Sequential([keras.Input((2,)), *(layers or [keras.layers.Dense(1)])])
    optimizer = optimizer(model) if optimizer else zoo.SGD(0.01, jit_compile=False)
    model.compile(optimizer, loss, jit_compile=False, **options)
    return model


def run(model, folder, *others, **options):
    """The epochs that were trained."""
    options = ({} if "x" in options else {"x": X, "y": Y}) | options
    return model.fit(callbacks=[zoo.Resume(folder), *others], verbose=0, **options).epoch
