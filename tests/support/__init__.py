"""A small problem that tests share, on any Keras backend."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np

import tf_optzoo as zoo
from tests.golden.replay import make_variables

ROOT = Path(__file__).parents[2]
# Two variables have one shape, so they share a compiled kernel.
SHAPES = {"body/kernel": (4, 3), "head/kernel": (4, 3), "head/bias": (3,)}


def draws(seed, shapes=SHAPES):
    stream = np.random.default_rng(seed)
    return [0.5 * stream.standard_normal(shape).astype("float32") for shape in shapes.values()]


def weights(dtype="float32", shapes=SHAPES):
    return make_variables(draws(0, shapes), dtype, shapes)


def values(variables):
    return np.concatenate([np.ravel(np.array(v.numpy(), "float64")) for v in variables])


def train(optimizer, variables, steps, apply=None):
    """Apply fixed random gradients: one set for each number in `steps`."""
    for step in steps:
        gradients = [keras.ops.convert_to_tensor(g) for g in draws(step + 1)]
        apply(gradients) if apply else optimizer.apply(gradients, variables)
    return values(variables)


def assert_close(actual, expected, tolerance=1e-5):
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)


def evaluated(optimizer, variables):
    with optimizer.evaluation_weights():
        return values(variables)


def embedding_model():
    """Ids in, three numbers out. The embedding's gradient is sparse on TensorFlow."""
    layers = keras.layers
    model = keras.Sequential(
        [
            keras.Input((2,), dtype="int32"),
            layers.Embedding(12, 2),
            layers.Flatten(),
            layers.Dense(3, "tanh", name="body"),
            layers.Dense(3, name="head"),
        ]
    )
    stream = np.random.default_rng(0)
    model.set_weights([0.5 * stream.standard_normal(w.shape) for w in model.weights])
    return model


def compiled(optimizer, built=False):
    model = embedding_model()
    model.layers[0].trainable = False  # Keras mishandles its sparse gradient.
    model.compile(optimizer, "mse")
    if built:
        model.optimizer.build(model.trainable_variables)
    return model


def batches(count, size=8, start=0):
    stream = np.random.default_rng(1)
    ids = stream.integers(0, 11, (start + count, size, 2)).astype("int32")
    targets = np.random.default_rng(3).standard_normal((start + count, size, 3)).astype("float32")
    return list(zip(ids, targets, strict=True))[start:]


def fit(model, count, start=0, size=8, **options):
    x, y = map(np.concatenate, zip(*batches(count, size, start), strict=True))
    return model.fit(x, y, batch_size=size, shuffle=False, verbose=0, **options)


def everything(accumulate=2):
    """Options that all interact with the sum over replicas."""
    return {
        "clipping": [zoo.clipping.ByGlobalNorm(0.7), zoo.clipping.ByValue(0.3)],
        "gradient_accumulation_steps": accumulate,
        "groups": [zoo.Group("head/kernel", 2.0, l2=0.01), zoo.Group("body/bias", 0.0)],
        "use_ema": True,
        "ema_momentum": 0.8,
    }


def start_python(*arguments, **environment):
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        cwd=ROOT,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def finish(*processes, timeout=1800):
    """Wait for the processes, which must succeed, and return the first one's output."""
    try:
        outputs = [process.communicate(timeout=timeout)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert not any(p.returncode for p in processes), "\n".join(o[-6000:] for o in outputs)
    return outputs[0]


def run_python(*arguments, **environment):
    return finish(start_python(*arguments, **environment))


def start_two_workers(arguments_of):
    """Start a cluster on loopback. Each worker's Python gets `arguments_of(index)`."""
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        cluster = {"worker": [f"127.0.0.1:{s.getsockname()[1]}" for s in (a, b)]}
    configs = [{"cluster": cluster, "task": {"type": "worker", "index": i}} for i in range(2)]
    return [start_python(*arguments_of(i), TF_CONFIG=json.dumps(c)) for i, c in enumerate(configs)]


def run_two_workers(module, folder, *arguments):
    """Run `python -m module OUTPUT ...` as a cluster, and return the arrays that each one saved."""
    finish(*start_two_workers(lambda index: ("-m", module, folder / f"{index}.npz", *arguments)))
    return [np.load(folder / f"{index}.npz") for index in range(2)]
