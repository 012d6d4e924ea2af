"""A run with all that Keras' own backups lose, and a process that may be killed in it.

`python -m MODULE FOLDER JOB...` is one worker. A job is `unbroken`, `resumed`,
or the way to die: `in_step`, `in_write` or `before_rename`. Only the last worker dies.
"""

import contextlib
import datetime
import itertools
import json
import os
import signal
import sys
import time
from pathlib import Path

import keras
import numpy as np

import tf_optzoo as zoo
from tests.support.models import flat
from tests.support.selection import BACKEND

X, Y = np.random.default_rng(0).standard_normal((2, 24, 64)).astype("float32")
STEPS, EPOCHS = 3, 4


class Batches(keras.utils.PyDataset):
    def __init__(self, count=STEPS):
        super().__init__()
        self.count = count

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        return X[index :: self.count], Y[index :: self.count]


def compiled(optimizer=None, seed=0, **options):
    keras.utils.set_random_seed(seed)
    layers = keras.layers
    adapted = layers.Dense(64, "tanh")
    model = keras.Sequential([keras.Input((64,)), adapted, layers.Dropout(0.3), layers.Dense(64)])
    adapted.enable_lora(2)
    model.compile(optimizer or zoo.AdamW(0.01, jit_compile=False), "mse", **options)
    return model


def at_call(number, function, action):
    calls = itertools.count(1)

    def counted(*arguments, **keywords):
        if next(calls) == number:
            action()
        return function(*arguments, **keywords)

    return counted


def after_step(number, action):
    return keras.callbacks.LambdaCallback(
        on_train_batch_end=at_call(number, lambda batch, logs: None, action)
    )


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def arm(job, folder, count):
    """Die after the backup at step 4, and before that at step 6 is whole. Return any callbacks."""

    def die_last():
        while len(list(folder.glob("backup-3-*"))) < count - 1:
            time.sleep(0.05)
        die()

    def cut_next_write():
        np.lib.format.write_array = at_call(5, np.lib.format.write_array, die)

    if job == "before_rename":
        os.replace = at_call(3, os.replace, die_last)
        return []
    return [after_step(6, die if job == "in_step" else cut_next_write)]


def join():
    """This worker's index, their count, and a context in which to make the model."""
    if "TF_CONFIG" not in os.environ:
        return 0, 1, contextlib.nullcontext
    config = json.loads(os.environ["TF_CONFIG"])
    index, address = config["task"]["index"], config["cluster"]["worker"][0]
    if BACKEND == "tensorflow":
        return index, 2, zoo.distribute.MultiWorkerMirroredStrategy().scope
    if BACKEND == "torch":
        import torch

        patience = datetime.timedelta(seconds=600)
        torch.distributed.init_process_group("gloo", f"tcp://{address}", patience, 2, index)
    else:
        import jax

        jax.distributed.initialize(
            address,
            2,
            index,
            cluster_detection_method="deactivate",
            coordinator_bind_address=address,
        )
    keras.distribution.set_distribution(keras.distribution.DataParallel())
    return index, 2, contextlib.nullcontext


def main(folder, *jobs):
    index, count, scope = join()
    for job in jobs:
        callbacks = [] if job == "unbroken" else [zoo.Resume(folder / "backups", save_freq=2)]
        if job not in ("unbroken", "resumed") and index == count - 1:
            callbacks += arm(job, folder / "backups", count)
        with scope():
            optimizer = zoo.AdamW(0.01, state_dtype="int8", shard_state=True, jit_compile=False)
            # A resumed run must take nothing from its own seed.
            model = compiled(optimizer, seed=2 * (job == "resumed") + index * (BACKEND != "jax"))
        data = (X, Y, 8) if BACKEND == "tensorflow" else (Batches(STEPS * count),)
        history = model.fit(*data, epochs=EPOCHS, callbacks=callbacks, verbose=0)
        result = {"weights": flat(model.weights).tolist(), "loss": history.history["loss"]}
        (folder / f"{job}-{index}.json").write_text(json.dumps(result))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
