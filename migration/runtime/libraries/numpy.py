"""Functions that NumPy removed, and whose successors differ a little."""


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


def _asfarray(a, dtype=float):
    """Return an array of floating-point numbers, as np.asfarray did."""
    import numpy as np

    return np.asarray(a, dtype if np.issubdtype(dtype, np.inexact) else float)
