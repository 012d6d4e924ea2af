"""Functions that Python 3.11 removed or made stricter."""


def _getargspec(func):
    """Return the four fields of inspect.getargspec, where getfullargspec has seven."""
    import collections
    import inspect

    fields = collections.namedtuple("ArgSpec", "args varargs keywords defaults")
    return fields(*inspect.getfullargspec(func)[:4])


def _sample(population, k):
    """Sample from any collection, as random.sample did from a set, a view or an array."""
    import collections.abc
    import random

    is_sequence = isinstance(population, collections.abc.Sequence)
    return random.sample(population if is_sequence else list(population), k)
