"""What Python 2 did, where only the running program knows the types."""


def _divide(left, right):
    """Divide as Python 2 did: round down if both sides are integers."""

    def is_integer(value):
        dtype = getattr(value, "dtype", None)
        return hasattr(value, "__index__") if dtype is None else "int" in str(dtype)

    return left // right if is_integer(left) and is_integer(right) else left / right


def _cmp(left, right):
    """Return -1, 0 or 1, as Python 2's cmp did."""
    return int(left > right) - int(left < right)


def _decoded(string, *args, **kwargs):
    """Return as text what was a string in Python 2, where it is now either bytes or text."""
    return string if isinstance(string, str) else string.decode(*args, **kwargs)


def _round(number):
    """Round halves away from zero, to a float, as Python 2 did."""
    import math

    return math.copysign((abs(number) + 0.5) // 1, number) if math.isfinite(number) else number
