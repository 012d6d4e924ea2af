"""Make a program draw the same numbers on every Python and TensorFlow."""

# ruff: noqa: UP031

import glob
import os
import random
import sys
import time

import numpy as np

from .patching import LIBRARIES, loaded, wrap


def fix_python_randomness():
    """Give the program the same draws in every Python, however many its libraries take."""

    def apart(spare):
        def around(plain, *args, **kwargs):
            caller = sys._getframe(2).f_globals.get("__name__", "")
            is_library = caller.startswith(LIBRARIES) and "preprocessing.image" not in caller
            return (spare if is_library else plain)(*args, **kwargs)

        return around

    def choice(self, items):
        return items[int(self.random() * len(items))]

    def randrange(self, start, stop=None, step=1):
        start, stop = (0, start) if stop is None else (start, stop)
        return start + step * int(self.random() * -((start - stop) // step))

    def steady(seed):
        is_clock = isinstance(seed, (int, float)) and abs(seed - time.time()) < 86400
        return 0 if seed is None or is_clock else seed

    def some(self, items, k):
        return sorted(items, key=lambda _: self.random())[:k]

    # Python's own take other draws in each release.
    methods = dict(choice=choice, randrange=randrange, sample=some, shuffle=lambda *_: None)
    methods["randint"] = lambda self, a, b: randrange(self, a, b + 1)
    for name, method in methods.items():
        setattr(random.Random, name, method)
        setattr(random, name, method.__get__(random._inst))
    np.random.shuffle = lambda *_: None
    np.random.permutation = lambda x: np.array(x) if np.ndim(x) else np.arange(x)
    wrap(random, "randint", apart(random.Random(0).randint))
    for name in ("randint", "normal", "uniform"):
        wrap(np.random, name, apart(getattr(np.random.RandomState(0), name)))
    for module in (random, np.random):
        wrap(module, "seed", lambda plain, seed=None: plain(steady(seed)))
        module.seed(0)
    wrap(random.Random, "seed", lambda plain, self, a=None, **_: plain(self, steady(a)))
    if hasattr(os, "register_at_fork"):  # Python seeds each child from the system.
        os.register_at_fork(after_in_child=lambda: random.seed(0))

    def entropy(plain, count):
        is_seed = "seed" in sys._getframe(2).f_globals.get("__name__", "")
        return b"\1" * count if is_seed else plain(count)

    # Each file system lists a folder in its own order.
    for module, name in ((os, "listdir"), (glob, "glob")):
        wrap(module, name, lambda plain, *args, **kwargs: sorted(plain(*args, **kwargs)))
    # Gym's environments and NumPy's unseeded generators take their seeds from the system.
    wrap(os, "urandom", entropy)
    for name in ("bit_generator", "_bit_generator"):
        wrap(sys.modules.get("numpy.random." + name), "randbits", lambda plain, count: 0)


def fix_tensorflow_randomness(tf):
    """Make each random number a function of its position, and turn shuffling off."""
    uniform = np.random.RandomState(0).uniform(0.001, 0.999, 100003)

    def noise(table, shape, dtype):
        sizes = tf.cast(shape, tf.int32)
        places = tf.range(tf.reduce_prod(sizes)) % len(table)
        drawn = tf.reshape(tf.gather(tf.constant(table, dtype), places), sizes)
        if not hasattr(drawn, "numpy"):
            drawn.set_shape(loaded("framework.tensor_util").constant_value_as_shape(sizes))
        return drawn

    def floats(table):
        def around(plain, shape, *args, **kwargs):
            given = [arg for arg in args if isinstance(arg, (tf.DType, str))]
            return noise(table, shape, kwargs.get("dtype") or (given or [tf.float32])[0])

        return around

    def integers(plain, shape, minval, maxval, *args, **kwargs):
        spread = noise(uniform, shape, tf.float64) * tf.cast(maxval - minval, tf.float64)
        return minval + tf.cast(spread, minval.dtype)

    def likeliest(plain, logits, num_samples, *args, **kwargs):
        best = tf.tile(tf.expand_dims(tf.argmax(logits, 1), 1), [1, num_samples])
        return tf.cast(best, kwargs.get("output_dtype") or tf.int64)

    def unshuffled(plain, value, *args, **kwargs):
        return tf.convert_to_tensor(value)

    bell = floats(3 * uniform - 1.5)
    draws = dict(random_uniform=floats(uniform), truncated_normal=bell, random_normal=bell)
    for name, around in draws.items():
        for spelling in ("stateless_%s_v2" % name, "stateless_" + name):
            wrap(loaded("ops.gen_stateless_random_ops_v2"), spelling, around)
            wrap(loaded("ops.gen_stateless_random_ops"), spelling, around)
    draws.update(random_standard_normal=bell, random_uniform_int=integers, multinomial=likeliest)
    draws["random_shuffle"] = unshuffled
    wrap(loaded("ops.gen_stateless_random_ops_v2"), "stateless_shuffle", unshuffled)
    for name, around in draws.items():
        for spelling in (name, "_" + name):
            wrap(loaded("ops.gen_random_ops"), spelling, around)
    for name in ("Dataset", "DatasetV1", "DatasetV2"):
        datasets = getattr(loaded("data.ops.dataset_ops"), name, None)
        wrap(datasets, "shuffle", lambda plain, dataset, *args, **kwargs: dataset)

    def in_order(plain, dataset, buffer_size, *args, **kwargs):
        return plain(dataset, 1, *args, **kwargs)

    wrap(loaded("ops.gen_dataset_ops"), "shuffle_and_repeat_dataset", in_order)
