"""One of two workers: `python -m MODULE FOLDER STAGE`, with `TF_CONFIG` set."""

import json
import os
import signal
import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

import tf_optzoo as zoo

_random = np.random.default_rng(0)
IDS = _random.integers(20, size=(32, 3), dtype="int32")
LABELS = _random.integers(3, size=32)
EPOCHS = 4


def compiled_model(seed):
    keras.utils.set_random_seed(seed)
    layers = [
        keras.layers.Embedding(20, 4),
        keras.layers.Flatten(),
        keras.layers.Dense(3, "softmax"),
    ]
    model = keras.Sequential([keras.Input((3,), dtype="int32"), *layers])
    optimizer = zoo.LossScaleOptimizer(
        zoo.LAMB(0.05, global_clipnorm=0.1), initial_scale=8.0, dynamic_growth_steps=5
    )
    model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"])
    return model


def outcome(model, callbacks=()):
    data = tf.data.Dataset.from_tensor_slices((IDS, LABELS)).batch(8)
    history = model.fit(
        data, epochs=EPOCHS, validation_data=data, shuffle=False, callbacks=callbacks, verbose=0
    )
    return history.history | {
        "weights": np.concatenate([w.ravel() for w in model.get_weights()]).tolist(),
        "scale": float(model.optimizer.dynamic_scale.numpy()),
        "predictions": model.predict(IDS, batch_size=8, verbose=0).tolist(),
    }


class KillInThirdEpoch(keras.callbacks.Callback):
    def on_epoch_begin(self, epoch, logs=None):
        self.epoch = epoch

    def on_train_batch_end(self, batch, logs=None):
        if (self.epoch, batch) == (2, 1):
            os.kill(os.getpid(), signal.SIGKILL)


def reductions(strategy, index):
    def reduced(operation, make, axis=None):
        value = strategy.experimental_distribute_values_from_function(lambda context: make())
        return tf.nest.map_structure(
            lambda x: x.numpy().astype(str).tolist(), strategy.reduce(operation, value, axis)
        )

    return {
        "nested": reduced(
            "SUM", lambda: {"a": tf.constant(index + 1), "b": tf.ones(2, "int32")}, 0
        ),
        "mean": reduced("MEAN", lambda: tf.fill([1], float(index))),
        "bytes": reduced("MEAN", lambda: tf.constant([7], "uint8")),
        "text": reduced("MEAN", lambda: tf.constant(["a"])),
        "uneven": reduced("MEAN", lambda: tf.ones(index + 1)),
    }


def main(folder, stage):
    strategy = zoo.distribute.MultiWorkerMirroredStrategy()
    index = strategy.cluster_resolver.task_id
    callbacks = [keras.callbacks.BackupAndRestore(str(folder / f"backup-{index}"))]

    def model():
        with strategy.scope():
            return compiled_model(seed=index)  # The first worker's weights go to all.

    if stage == "first":
        result = outcome(model()) | {"reductions": reductions(strategy, index)}
        (folder / f"unbroken-{index}.json").write_text(json.dumps(result))
        callbacks += [KillInThirdEpoch()] * index
    (folder / f"resumed-{index}.json").write_text(json.dumps(outcome(model(), callbacks)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
