"""Ways to save a run and to take it up again.

`python -m MODULE FOLDER` resumes each saved run in the folder, having imported nothing
of the package but its top level.
"""

import pickle
import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

import tf_optzoo
from tests.support import embedding_model, everything, fit
from tests.support.replicas import outcome
from tests.support.table import QUICK, TABLE

FORMATS = ("keras", "weights", "checkpoint", "pickle", "backup")


def compiled(name):
    model = embedding_model()
    # `fit` ends by assigning the EMA, so two fits are not one. Compiling all would be slow.
    options = everything() | {"use_ema": False, "jit_compile": name in QUICK}
    options["clipping"].append(tf_optzoo.clipping.ByPercentile(60, 3))
    optimizer = TABLE[name](**options)
    model.compile(optimizer, "mse", jit_compile=False)
    return model


class Interrupt(keras.callbacks.Callback):
    def on_epoch_begin(self, epoch, logs=None):
        if epoch == 1:
            raise KeyboardInterrupt


def first_half(name, folder):
    """Five steps, which end in the middle of an accumulation, saved in every format."""
    model = compiled(name)
    try:
        backup = keras.callbacks.BackupAndRestore(folder / "backup")
        fit(model, 5, epochs=2, callbacks=[backup, Interrupt()])
    except KeyboardInterrupt:
        save(model, folder)
    return model


def save(model, folder):
    model.save(folder / "model.keras")
    model.save_weights(folder / "model.weights.h5")
    tf.train.Checkpoint(model=model, optimizer=model.optimizer).write(str(folder / "checkpoint"))
    (folder / "model.pickle").write_bytes(pickle.dumps(model))


def load_into(model, folder, kind):
    """Load the `"weights"` or the `"checkpoint"` that `save` wrote."""
    if kind == "weights":
        model.load_weights(folder / "model.weights.h5")
    else:
        checkpoint = tf.train.Checkpoint(model=model, optimizer=model.optimizer)
        checkpoint.read(str(folder / "checkpoint")).expect_partial()


def second_half(name, folder, kind):
    options = {}
    if kind == "keras":
        model = keras.saving.load_model(folder / "model.keras")
    elif kind == "pickle":
        model = pickle.loads((folder / "model.pickle").read_bytes())
    else:
        model = compiled(name)
    if kind in ("weights", "checkpoint"):
        load_into(model, folder, kind)
    elif kind == "backup":
        options = {"epochs": 2, "callbacks": [keras.callbacks.BackupAndRestore(folder / "backup")]}
    fit(model, 5, start=5, **options)
    return outcome(model, model.optimizer)


if __name__ == "__main__":
    for run in Path(sys.argv[1]).iterdir():
        np.savez(run / "resumed.npz", **{k: second_half(run.name, run, k) for k in FORMATS})
