"""Reach into Python and TensorFlow, whichever releases they are."""

import inspect
import sys

PYTHON = list(sys.version_info[:2])
LIBRARIES = ("tensorflow", "keras", "tf_keras", "tf_slim")
BUILTINS = sys.modules.get("__builtin__") or sys.modules["builtins"]


def loaded(name):
    return sys.modules.get("tensorflow.python." + name)


def wrap(owner, name, around):
    """Replace a function, if there is one, by `around(function, ...)`."""
    plain = None if owner is None else getattr(owner, name, None)
    if plain is not None:

        def wrapper(*args, **kwargs):
            return around(plain, *args, **kwargs)

        if inspect.isfunction(plain) and PYTHON > [3]:  # Keras chooses arguments by it.
            wrapper.__signature__ = inspect.signature(plain)
        setattr(owner, name, wrapper)
    return plain is not None


def as_text(text):
    return text.decode("utf-8", "replace") if isinstance(text, bytes) else text
