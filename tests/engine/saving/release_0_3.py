"""The runs that release 0.3 saved in `tests/saved/release-0.3`.

`python -m tests.engine.saving.release_0_3 FOLDER`, with that release first on the path, wrote them.
"""

import contextlib
import pickle
import sys
from pathlib import Path

import keras
import numpy as np

import tf_optzoo as zoo
from tests.support import embedding_model, fit, values
from tests.support.resuming import save

PLAIN = {"jit_compile": False}
OPTIMIZERS = {
    "recipe": lambda model: zoo.recipe(model, 12, coefficients="original", **PLAIN),
    "KLShampoo": lambda _: zoo.KLShampoo(0.003, block_size=4, damping=1e-2, **PLAIN),
    "NorMuon": lambda _: zoo.NorMuon.from_config({"stack_matrices": True, **PLAIN}),
    "scaled": lambda _: zoo.LossScaleOptimizer(zoo.Lookahead(zoo.Adam(0.01, **PLAIN), 3), 4.0),
    "bfloat16": lambda _: zoo.Adam(0.001, weight_rounding="nearest", **PLAIN),
    "SWA": lambda _: zoo.SWA(zoo.Adam(0.05, **PLAIN), average_period=2),
    "ScheduleFreeAdamW": lambda _: zoo.ScheduleFreeAdamW(0.05, **PLAIN),
    "MovingAverage": lambda _: zoo.MovingAverage(zoo.Adam(0.05, **PLAIN), 0.8),
}
# These were saved with their averages in the model, and `MovingAverage` with its training weights.
WITH_AVERAGES = ("SWA", "ScheduleFreeAdamW")
BACKED_UP = ("recipe", "bfloat16", "SWA", "MovingAverage")


def compiled(name):
    keras.config.set_dtype_policy("bfloat16" if name == "bfloat16" else "float32")
    model = embedding_model()
    keras.config.set_dtype_policy("float32")
    model.compile(OPTIMIZERS[name](model), "mse", **PLAIN)
    return model


def callbacks(name):
    return [zoo.EvaluationWeights()] * (name in WITH_AVERAGES)


def training_weights(model):
    getattr(model.optimizer, "use_training_weights", lambda: None)()
    return values(model.weights)


def second_half(name, model):
    fit(model, 4, start=4, callbacks=callbacks(name))
    return training_weights(model)


def backed_up(name, folder, *others):
    model = compiled(name)
    fit(model, 4, epochs=3, callbacks=[*callbacks(name), zoo.Resume(folder, 2), *others])
    return model


def interrupt(batch, logs):
    if batch == 3:
        raise KeyboardInterrupt


def tools():
    model, data = embedding_model(), (np.ones((8, 2), "int32"), np.ones((8, 3), "float32"))
    model.compile(zoo.SGD(**PLAIN), "mse", **PLAIN)
    weight = keras.Variable([1.0])
    return {
        "range_test": zoo.RangeTest(0.1, [0.5], [1.0], [1.0]),
        "lbfgs": zoo.lbfgs(lambda: keras.ops.sum(weight * weight), [weight]),
        "callbacks": [
            zoo.Diagnostics(by_layer=True),
            zoo.EvaluationWeights(),
            zoo.Resume("backups", 3),
            zoo.pruning.MagnitudePruning(0.5, 0, 1, 1),
        ],
        "group": zoo.Group("head", 2.0),
        "clipper": zoo.clipping.ByGlobalNorm(0.7),
        "optimizer": zoo.SWA(zoo.AdamW(0.01, groups=[zoo.Group("head", 2.0)])),
        "sharpness_aware": zoo.SharpnessAwareMinimization(model, rho=0.1),
        "batch": data,
    }


if __name__ == "__main__":
    root = Path(sys.argv[1])
    for name in OPTIMIZERS:
        (folder := root / name).mkdir(parents=True)
        model = compiled(name)
        fit(model, 4, callbacks=callbacks(name))
        save(model, folder)
        np.save(folder / "expected.npy", second_half(name, model))
    for name in BACKED_UP:
        with contextlib.suppress(KeyboardInterrupt):
            stop = keras.callbacks.LambdaCallback(on_train_batch_end=interrupt)
            backed_up(name, root / name / "interrupted", stop)
        model = backed_up(name, root / name / "finished")
        np.save(root / name / "resumed.npy", training_weights(model))
    (root / "tools.pickle").write_bytes(pickle.dumps(tools()))
