"""Import the modules that came along with a star import from standalone Keras."""

import ast
import re

from . import python2

_KERAS_MODULES = ("activations", "constraints", "initializers", "regularizers")
_LEAKED = {
    "K": "from keras import backend as K",
    "np": "import numpy as np",
    "tf": "import tensorflow as tf",
    **{name: f"from keras import {name}" for name in _KERAS_MODULES},
    **{name: f"import {name}" for name in ("copy", "json", "os", "six", "sys", "time", "warnings")},
}


def with_leaked_imports(code: str) -> str:
    if not re.search(r"^from keras\b.* import \*", code, re.MULTILINE):
        return code
    tree = python2.parse(code)
    nodes = list(ast.walk(tree))
    bound = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    bound |= {n.asname or n.name.partition(".")[0] for n in nodes if isinstance(n, ast.alias)}
    owners = {getattr(n.value, "id", "") for n in nodes if isinstance(n, ast.Attribute)}
    missing = [_LEAKED[name] for name in _LEAKED if name in owners - bound]
    stars = (
        line
        for line in tree.body
        if isinstance(line, ast.ImportFrom) and re.match(r"keras\b", line.module or "")
        if line.names[0].name == "*"
    )
    lines, first = code.split("\n"), next(stars, None)
    if first:
        # Above it, so that a star import of the project's own can still replace the name.
        lines[first.lineno - 1 : first.lineno - 1] = missing
    return "\n".join(lines)
