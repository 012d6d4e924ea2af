"""Runs whose state is stored small, saved in each way and taken up again.

`python -m MODULE FOLDER` writes such files, as `tests/saved/format-2` has them.
"""

import pickle
import sys
from pathlib import Path

import keras
import numpy as np

import tf_optzoo as zoo
from tests.support import values
from tests.support.resuming import load_into, save

RUNS = {
    "bfloat16": {"state_dtype": "bfloat16"},
    "int8": {"state_dtype": "int8"},
    "int4": {"state_dtype": "int4", "accumulation_dtype": "int8"},
}
KINDS = ("keras", "weights", "checkpoint", "pickle")


def compiled(**options):
    model = keras.Sequential([keras.Input((32,)), keras.layers.Dense(128, name="body")])
    stream = np.random.default_rng(0)
    model.set_weights([0.1 * stream.standard_normal(w.shape) for w in model.weights])
    model.compile(zoo.AdamW(0.01, gradient_accumulation_steps=2, **options), "mse")
    return model


def train(model, seed):
    """Three batches, so that a file is saved in the middle of an accumulation."""
    data = np.random.default_rng(seed).standard_normal((24, 160)).astype("float32")
    for batch in np.split(data, 3):
        model.train_on_batch(batch[:, :32], batch[:, 32:])
    return values(model.weights)


def loaded(folder, kind, **options):
    if kind == "keras":
        return keras.saving.load_model(folder / "model.keras")
    if kind == "pickle":
        return pickle.loads((folder / "model.pickle").read_bytes())
    model = compiled(**options)
    model.optimizer.build(model.trainable_variables)
    load_into(model, folder, kind)
    return model


def record(folder, **options):
    """Save a run half way, and return it with the weights that it ends on."""
    model = compiled(**options)
    train(model, 1)
    save(model, folder)
    return train(model, 2)


if __name__ == "__main__":
    for name, options in RUNS.items():
        (folder := Path(sys.argv[1], name)).mkdir(parents=True)
        np.save(folder / "expected.npy", record(folder, **options))
