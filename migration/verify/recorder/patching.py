"""Reach into Python and TensorFlow, whichever releases they are."""

import sys

PYTHON = list(sys.version_info[:2])
LIBRARIES = ("tensorflow", "keras", "tf_keras", "tf_slim")
BUILTINS = sys.modules.get("__builtin__") or sys.modules["builtins"]


def loaded(name):
    return sys.modules.get("tensorflow.python." + name)


def wrap(owner, name, around):
    """Replace a function, if there is one, by `around(function, ...)`."""
    plain = getattr(owner, name, None)
    if plain is not None:
        setattr(owner, name, lambda *args, **kwargs: around(plain, *args, **kwargs))
    return plain is not None
