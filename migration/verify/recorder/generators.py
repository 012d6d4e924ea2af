"""Make the batches that Keras takes from a generator independent of how far it reads ahead."""

import contextlib
import itertools
import random
import threading

import numpy as np

CYCLE = 16  # batches of an endless generator that are used, over and over
DRAWING = threading.RLock()
STEADY_CLASSES = set()  # type: set[type]
TAKEN = {}  # type: dict[int, tuple]  # by its id: a generator, and its first batches


@contextlib.contextmanager
def own_draws(number):
    with DRAWING:
        states = random.getstate(), np.random.get_state()
        random.seed(number)
        np.random.seed(number)
        try:
            yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])


def cycled(generator, length):
    batches = TAKEN.setdefault(id(generator), (generator, []))[1]
    for number in itertools.count():
        with own_draws(number):
            if len(batches) == number < length:
                batches.extend(itertools.islice(iter(lambda: next(generator), None), 1))
        if len(batches) <= number % length:
            return
        yield batches[number % length]


def seed_each_item(sequences):
    plain = sequences.__getitem__

    def item(sequence, index):
        with own_draws(int(index)):
            if hasattr(sequence, "total_batches_seen"):  # Keras' image iterators seed by it.
                sequence.total_batches_seen = index
            return plain(sequence, index)

    sequences.__getitem__ = item
    STEADY_CLASSES.add(sequences)


def steady_source(data, has_steps, length):
    if has_steps and (hasattr(data, "__next__") or hasattr(data, "next")):
        return cycled(data, length)
    is_sequence = hasattr(data, "on_epoch_end") and hasattr(data, "__getitem__")
    if is_sequence and type(data) not in STEADY_CLASSES:
        seed_each_item(type(data))
    return data


def with_steady_batches(method, args, kwargs):
    """Return the arguments of `fit`, `evaluate` or `predict`, with one reader of steady sources."""
    args, kwargs = list(args), dict(kwargs)
    counts = ("steps_per_epoch", "samples_per_epoch", "steps", "val_samples")
    has_steps = any(map(kwargs.get, counts)) or (method.endswith("generator") and len(args) > 1)
    args[:1] = [steady_source(data, has_steps, CYCLE) for data in args[:1]]
    for name in set(kwargs).intersection(["x", "generator"]):
        kwargs[name] = steady_source(kwargs[name], has_steps, CYCLE)
    if "validation_data" in kwargs:
        # Each release drops another number of batches between two validations.
        has_steps = kwargs.get("validation_steps") or kwargs.get("nb_val_samples")
        kwargs["validation_data"] = steady_source(kwargs["validation_data"], has_steps, 1)
    single = dict(workers=1, nb_worker=1, use_multiprocessing=False, pickle_safe=False)
    kwargs.update((name, value) for name, value in single.items() if kwargs.get(name))
    return args, kwargs
