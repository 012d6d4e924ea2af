"""Functions that Python and NumPy removed, and whose successors differ a little."""


def _getargspec(func):
    """Return the four fields of inspect.getargspec, where getfullargspec has seven."""
    import collections
    import inspect

    fields = collections.namedtuple("ArgSpec", "args varargs keywords defaults")
    return fields(*inspect.getfullargspec(func)[:4])


def _asscalar(a):
    """Return the one item of an array, as np.asscalar did."""
    return a.item()


def _from_bytes(string, dtype=float, count=-1):
    """Copy bytes into an array, as np.fromstring did when it had no separator."""
    import numpy as np

    return np.frombuffer(string, dtype, count).copy()


def _ragged_array(rows):
    """Make an array, of objects if the rows differ in shape, as NumPy did until 1.24."""
    import numpy as np

    try:
        return np.array(rows)
    except ValueError:
        return np.array(rows, dtype=object)


def _sample(population, k):
    """Sample from any collection, as random.sample did from a set, a view or an array."""
    import collections.abc
    import random

    is_sequence = isinstance(population, collections.abc.Sequence)
    return random.sample(population if is_sequence else list(population), k)


def _asfarray(a, dtype=float):
    """Return an array of floating-point numbers, as np.asfarray did."""
    import numpy as np

    return np.asarray(a, dtype if np.issubdtype(dtype, np.inexact) else float)


def _in1d(ar1, ar2, assume_unique=False, invert=False):
    """Tell of each item of one array whether it is in another, as np.in1d did."""
    import numpy as np

    return np.isin(ar1, ar2, assume_unique, invert).ravel()


def _mend_imgaug():
    """Put back the names of NumPy that imgaug 0.4, its last release, needs."""
    import numpy as np

    np.sctypes = {
        "int": [np.int8, np.int16, np.int32, np.int64],
        "uint": [np.uint8, np.uint16, np.uint32, np.uint64],
        "float": [np.float16, np.float32, np.float64, np.longdouble],
    }
    np.complex = complex
