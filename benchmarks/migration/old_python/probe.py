"""Run a training script until its weights have changed a few times, and save them.

Usage: python probe.py OUT.npz STEPS SCRIPT [ARGUMENT ...]

It runs on Python 2.7 and later, and on any TensorFlow. TensorFlow's random numbers become a fixed
function of their position, so that every version starts from the same weights and drops the same
units. With STEPS 0 the script runs to its end.
"""

# mypy: allow-untyped-defs

import os
import random
import runpy
import sys
import threading

import numpy as np

builtins = sys.modules.get("__builtin__") or sys.modules["builtins"]
OUTPUT, STEPS = os.path.abspath(sys.argv[1]), int(sys.argv[2])
NOISE = np.random.RandomState(0).uniform(0.001, 0.999, 100003)
history = []  # type: list


def record(weights):
    # Of a large weight, an even sample will do.
    samples = [np.ravel(weight)[:: 1 + np.size(weight) // 20011] for weight in weights]
    flat = np.concatenate(samples).astype(np.float64)
    if history and history[-1].shape != flat.shape:
        del history[:]  # The model was not yet whole.
    if not history:
        np.random.seed(0)  # Today's libraries draw some of NumPy's numbers as they build a model.
    if not history or not np.array_equal(history[-1], flat):
        history.append(flat)
        np.savez(OUTPUT, start=history[0], end=flat, steps=len(history) - 1)
    if STEPS and len(history) > STEPS:
        sys.stdout.flush()
        os.killpg(0, 9)  # Some scripts have endless workers. The caller gives this a group.


def fix_randomness(tf):
    from tensorflow.python.framework import tensor_util
    from tensorflow.python.ops import gen_random_ops

    def fixed(spread, shift):
        def draw(shape, *others, **options):
            kinds = [other for other in others if isinstance(other, (tf.DType, str))]
            dtype = options.get("dtype") or kinds[0]
            shape = tf.cast(shape, tf.int32)
            places = tf.range(tf.reduce_prod(shape))
            noise = tf.gather(tf.constant(NOISE * spread + shift, dtype), places % len(NOISE))
            noise = tf.reshape(noise, shape)
            noise.set_shape(tensor_util.constant_value_as_shape(shape))
            return noise

        return draw

    stateless = sys.modules.get("tensorflow.python.ops.gen_stateless_random_ops_v2")
    kinds = {"random_uniform": (1, 0), "random_standard_normal": (3, -1.5)}
    kinds.update(random_normal=(3, -1.5), truncated_normal=(3, -1.5))
    for name, scale in kinds.items():
        for spelling in (name, "_" + name):
            setattr(gen_random_ops, spelling, fixed(*scale))
        if stateless:
            setattr(stateless, "stateless_" + name + "_v2", fixed(*scale))
    for name in ("DatasetV1", "DatasetV2"):
        datasets = sys.modules.get("tensorflow.python.data.ops.dataset_ops")
        if datasets:
            getattr(datasets, name).shuffle = lambda self, *_, **__: self


def watch_sessions(tf):
    from tensorflow.python.client.session import BaseSession

    run, main_thread = BaseSession.run, threading.current_thread()

    def watched(session, *arguments, **options):
        result = run(session, *arguments, **options)
        variables = session.graph.get_collection("trainable_variables")
        if variables and threading.current_thread() is main_thread and not keras_models:
            try:
                weights = run(session, variables)
            except tf.errors.FailedPreconditionError:
                return result
            record(weights)
        return result

    BaseSession.run = watched


keras_models = []  # type: list


def watch_keras(callbacks):
    """Keras may train without Session.run, so its models are read between batches."""
    set_model = callbacks.CallbackList.set_model

    class Watcher(callbacks.Callback):
        def on_batch_begin(self, batch, logs=None):
            layers = [(layer.get_weights(), layer.trainable_weights) for layer in self.model.layers]
            record([value for values, trained in layers for value in values[: len(trained)]])

        on_batch_end = on_batch_begin

    def with_watcher(self, model):
        if not keras_models:
            del history[:]
        keras_models.append(model)
        self.callbacks.append(Watcher())
        set_model(self, model)

    callbacks.CallbackList.set_model = with_watcher


def patch_after_import():
    """Wait for the script's own imports, which may first set the environment."""
    plain_import, state = builtins.__import__, {"depth": 0}
    waiting = ["tensorflow", "keras.callbacks", "tf_keras.src.callbacks"]

    def patching_import(name, *arguments, **options):
        is_library = name.startswith(("tensorflow", "keras", "tf_keras", "tf_slim"))
        state["depth"] += is_library
        try:
            module = plain_import(name, *arguments, **options)
        finally:
            state["depth"] -= is_library
        for path in [p for p in waiting if is_library and not state["depth"] and p in sys.modules]:
            if path in waiting:
                waiting.remove(path)
                if path == "tensorflow":
                    fix_randomness(sys.modules[path])
                    watch_sessions(sys.modules[path])
                else:
                    watch_keras(sys.modules[path])
        return module

    builtins.__import__ = patching_import


if __name__ == "__main__":
    # Python 2 and 3 draw other integers from one seed, and old Keras draws from NumPy's stream.
    random.shuffle = np.random.shuffle = lambda *_: None
    integers = np.random.RandomState(0)
    random.randrange = lambda *bounds: integers.randint(*bounds)
    random.randint = lambda a, b: integers.randint(a, b + 1)
    random.seed(0)
    np.random.seed(0)
    patch_after_import()
    sys.argv = sys.argv[3:]
    sys.path[0:1] = [os.path.dirname(os.path.abspath(sys.argv[0])), os.getcwd()]
    runpy.run_path(sys.argv[0], run_name="__main__")
