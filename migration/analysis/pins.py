"""What a project's lists of requirements and its README say of its Keras."""

import re
from collections.abc import Mapping

FILE_NAME = re.compile(r"(?i)(.*requirements.*\.txt|environment\.ya?ml|readme(\.\w+)?)")
# A lower bound counts too: it names the release that the author had.
_PIN = re.compile(
    r"(?i)(?<![\w/.-])(keras|tensorflow)(?:[-_][gc]pu)?[ \t(:*`]*(?:[=~>]?=|version)?[ \t]*v?"
    r"([0-3])\.(\d+)"
)
_FIRST_NEW = {"keras": (2, 3), "tensorflow": (2, 0)}


def old_keras_pin(texts: Mapping[str, str]) -> str | None:
    """Return the words that date the project before Keras 2.3, if no others contradict them."""
    pins = [(name, pin) for name, text in sorted(texts.items()) for pin in _PIN.finditer(text)]
    if not pins or any((int(p[2]), int(p[3])) >= _FIRST_NEW[p[1].lower()] for _, p in pins):
        return None
    name, pin = pins[0]
    return f'"{pin[0]}" in {name}'
