"""Make a program draw the same numbers on every Python and TensorFlow."""

# ruff: noqa: UP031

import glob
import os
import random
import re
import sys
import time

import numpy as np

from .patching import LIBRARIES, loaded, wrap

TABLE = 10007  # values; a prime, so that a matrix's rows do not repeat
# Some releases also shuffle as they validate, so `fit` is judged by its argument.
FIT = re.compile(r"keras.*\.(engine|trainers|models|data_utils)")
# No table can stand for these, but their kernels draw alike from one seed in every release.
SEEDED = {
    "ops.gen_candidate_sampling_ops": [
        kind + "_candidate_sampler"
        for kind in ("uniform", "log_uniform", "learned_unigram", "fixed_unigram")
    ],
    "ops.gen_random_ops": ["random_gamma", "random_poisson", "random_poisson_v2"],
    "ops.gen_image_ops": ["sample_distorted_bounding_box", "sample_distorted_bounding_box_v2"],
}


def note_shuffle(lines, size):
    """Libraries shuffle by other means in each release, so theirs count as one."""
    frame = lines.caller(through_tensorflow=True)
    place = lines.of(frame)
    if place or not FIT.search(frame.f_globals.get("__name__", "")):
        lines.note("shuffle", place, lambda: size if place and isinstance(size, int) else None)


def fix_python_randomness(lines):
    """Give the program the same draws in every Python, however many its libraries take."""

    def apart(spare):
        def around(plain, *args, **kwargs):
            caller = sys._getframe(2).f_globals.get("__name__", "")
            # AutoGraph makes the program's own calls for it.
            is_own = re.search(r"preprocessing\.image|\.autograph\.", caller)
            is_library = caller.startswith(LIBRARIES) and not is_own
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

    def shuffle(items, *_):
        note_shuffle(lines, len(items))

    def permutation(items):
        items = np.array(items) if np.ndim(items) else np.arange(items)
        shuffle(items)
        return items

    # Python's own take other draws in each release.
    methods = dict(choice=choice, randrange=randrange, sample=some)
    methods["shuffle"] = lambda self, x, *_: shuffle(x)
    methods["randint"] = lambda self, a, b: randrange(self, a, b + 1)
    for name, method in methods.items():
        setattr(random.Random, name, method)
        setattr(random, name, method.__get__(random._inst))
    np.random.shuffle, np.random.permutation = shuffle, permutation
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


def wrap_operation(module, name, around):
    for spelling in (name, "_" + name):
        wrap(loaded(module), spelling, around)


def fix_tensorflow_randomness(tf):
    """Make each random number a function of its position and of its distribution."""
    source = np.random.RandomState(0)
    uniform, normal = source.uniform(0.001, 0.999, TABLE), source.normal(size=3 * TABLE)
    normal, truncated = normal[:TABLE], normal[TABLE:][abs(normal[TABLE:]) < 2][:TABLE]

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

    def categories(plain, logits, num_samples, *args, **kwargs):
        shape = [tf.shape(logits)[0], num_samples, tf.shape(logits)[1]]
        gumbel = noise(-np.log(-np.log(uniform)), shape, logits.dtype)
        drawn = tf.argmax(tf.expand_dims(logits, 1) + gumbel, 2)
        return tf.cast(drawn, kwargs.get("output_dtype") or tf.int64)

    def seeded(plain, *args, **kwargs):
        return plain(*args, **dict(kwargs, seed=1, seed2=1))

    draws = dict(random_uniform=uniform, truncated_normal=truncated, random_normal=normal)
    draws = dict((name, floats(table)) for name, table in draws.items())
    for name, around in draws.items():
        for spelling in ("stateless_%s_v2" % name, "stateless_" + name):
            wrap(loaded("ops.gen_stateless_random_ops_v2"), spelling, around)
            wrap(loaded("ops.gen_stateless_random_ops"), spelling, around)
    draws.update(random_standard_normal=floats(normal), random_uniform_int=integers)
    for name, around in dict(draws, multinomial=categories).items():
        wrap_operation("ops.gen_random_ops", name, around)
    for module, names in SEEDED.items():
        for name in names:
            wrap_operation(module, name, seeded)


def stop_tensorflow_shuffling(tf, lines):
    def unshuffled(plain, value, *args, **kwargs):
        note_shuffle(lines, None)
        return tf.convert_to_tensor(value)

    def same_dataset(plain, dataset, buffer_size, *args, **kwargs):
        note_shuffle(lines, buffer_size)
        return dataset

    def only_repeated(plain, dataset, buffer_size, *args, **kwargs):
        note_shuffle(lines, None)
        return plain(dataset, 1, *args, **kwargs)

    def first_in_first_out(plain, **kwargs):
        note_shuffle(lines, kwargs["min_after_dequeue"])
        queues = vars(loaded("ops.gen_data_flow_ops"))
        names = ("fifo_queue_v2", "_fifo_queue_v2", "_fifo_queue")
        for name in ("min_after_dequeue", "seed", "seed2"):
            del kwargs[name]
        return next(queues[name] for name in names if name in queues)(**kwargs)

    wrap_operation("ops.gen_random_ops", "random_shuffle", unshuffled)
    wrap_operation("ops.gen_stateless_random_ops_v2", "stateless_shuffle", unshuffled)
    wrap_operation("ops.gen_dataset_ops", "shuffle_and_repeat_dataset", only_repeated)
    for name in ("random_shuffle_queue", "random_shuffle_queue_v2"):
        wrap_operation("ops.gen_data_flow_ops", name, first_in_first_out)
    for name in ("Dataset", "DatasetV1", "DatasetV2"):
        wrap(getattr(loaded("data.ops.dataset_ops"), name, None), "shuffle", same_dataset)
