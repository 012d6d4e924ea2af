"""The text of the module that holds a project's helpers, and the lines that import it."""

import ast
import json
from collections.abc import Iterable

from ..analysis.survey import LEGACY_KERAS
from ..catalog.api import COMPAT
from ..planning.project import HelperImport
from . import inlining

OPENING = '"""What this project used of its old libraries, as written by optzoo-migrate."""'


def import_lines(place: HelperImport, local_names: dict[str, str]) -> list[str]:
    """Return statements that import helpers, wherever the program was started from."""
    lines = []
    if place.folder is not None:
        folder = "os.path.dirname(os.path.realpath(__file__))"
        if place.folder:
            steps = ", ".join(json.dumps(step) for step in place.folder)
            folder = f"os.path.join({folder}, {steps})"
        lines += ["import os", "import sys", f"sys.path.append({folder})"]
    names = [name + f" as {local}" * (local != name) for name, local in sorted(local_names.items())]
    start = f"from {place.module} import "
    if len(line := start + ", ".join(names)) > 88:
        line = start + "(\n" + "".join(f"    {name},\n" for name in names) + ")"
    return [*lines, line]


def with_helpers(text: str, names: Iterable[str], is_native: bool, uses_legacy_keras: bool) -> str:
    """Return the module with these helpers too. What it has already is the project's, and stays."""
    present = {getattr(node, "name", None) for node in ast.parse(text).body}
    imports = {}

    def spell(module: str) -> str:
        if uses_legacy_keras:
            imports[f'import os\n\nos.environ["{LEGACY_KERAS}"] = "1"\n'] = 0
        if is_native and module != COMPAT:
            imports["import tensorflow"] = 1
            return "tensorflow"
        imports["import tensorflow.compat.v1 as tf"] = 2
        return "tf"

    missing = [name for name in inlining.with_dependencies(sorted(names)) if name not in present]
    sources = [inlining.source_of(name, str, spell) for name in missing]
    if not sources:
        return text
    plain = text.replace("\r\n", "\n")
    header = [line for line in sorted(imports, key=imports.__getitem__) if f"{line}\n" not in plain]
    start = "\n\n".join(filter(None, [plain.rstrip() or OPENING, "\n".join(header)]))
    whole = "\n\n\n".join([start, *sources]) + "\n"
    return whole.replace("\n", "\r\n") if "\r\n" in text else whole
