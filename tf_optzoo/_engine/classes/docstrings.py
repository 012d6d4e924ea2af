"""Shows the shared arguments in every optimizer's `help()`, from the one place that has them."""

import inspect
import re
from typing import Any

_ARGS = re.compile(r"^Args:\n((?: {4}.*\n?)+)", re.MULTILINE)
_ENTRY = re.compile(r"^ {4}(\*{0,2}\w+):.*(?:\n {5}.*)*", re.MULTILINE)

# The default and the entry of each of `Optimizer`'s arguments. That class is made before the rest.
_shared: dict[str, tuple[Any, str]] = {}


def argument_entries(docstring: str) -> dict[str, str]:
    """The entries under `Args:` in a docstring without indentation, by argument."""
    section = _ARGS.search(docstring)
    return {entry[1]: entry[0] for entry in _ENTRY.finditer(section[1])} if section else {}


def add_shared_arguments(cls: Any) -> None:
    """Append to a new class's docstring the entries of `Optimizer` that hold for it too."""
    if not cls.__doc__:  # Under `python -OO`, no class has one.
        return
    docstring, fields = inspect.cleandoc(cls.__doc__), cls.declaration.fields
    own = argument_entries(docstring)
    if cls.__module__ == f"{__package__}.optimizer":
        del own["learning_rate"]  # Each algorithm has its own meaning and default for it.
        _shared.update({name: (fields[name].default, entry) for name, entry in own.items()})
        return
    entries = [
        entry
        for name, (default, entry) in _shared.items()
        if name not in own
        and (name not in fields or (not fields[name].fixed and fields[name].default == default))
    ]
    is_wrapper = "learning_rate" not in fields
    title = "Arguments passed to the wrapped optimizer:" if is_wrapper else "Shared arguments:"
    if entries:
        cls.__doc__ = "\n".join([docstring, "", title, *entries])
