"""A small attention model, and the runs of it that release 0.1 saved in `tests/saved/release-0.1`.

To write them again, run this file with that release first on the path.
"""

from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

import tf_optzoo as zoo

SAVED = Path(__file__).parents[2] / "saved" / "release-0.1"


def compiled(name):
    keras.utils.set_random_seed(0)
    inputs = keras.Input((3, 6))
    x = keras.layers.MultiHeadAttention(2, 3, name="attention")(inputs, inputs)
    model = keras.Model(inputs, keras.layers.Dense(2, name="head")(x))
    model.compile(getattr(zoo, name)(0.01, jit_compile=False), "mse", jit_compile=False)
    return model


def train(model, steps):
    stream = np.random.default_rng(steps)
    for _ in range(steps):
        model.train_on_batch(stream.normal(size=(8, 3, 6)), stream.normal(size=(8, 3, 2)))


def slots_of(optimizer):
    return {v.name: v.numpy() for v in optimizer.variables if v.name.startswith(("att", "head"))}


def flat_weights(model):
    return {variable.path: variable.numpy() for variable in model.weights}


if __name__ == "__main__":
    for name in ("Muon", "SOAP"):
        model, folder = compiled(name), SAVED / name
        folder.mkdir(parents=True, exist_ok=True)
        train(model, 4)
        model.save(folder / "model.keras")
        model.save_weights(folder / "model.weights.h5")
        checkpoint = tf.train.Checkpoint(model=model, optimizer=model.optimizer)
        checkpoint.write(str(folder / "checkpoint"))
        np.savez_compressed(folder / "slots.npz", **slots_of(model.optimizer))
        train(model, 1)
        np.savez_compressed(folder / "next_weights.npz", **flat_weights(model))
