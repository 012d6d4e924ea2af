"""Where a project keeps the one module that holds its helpers."""

import re
from collections import Counter
from collections.abc import Collection
from pathlib import PurePath

MODULE_SUFFIX = "_tf_compat"
BUILD_SCRIPTS = ("setup.py", "setup.cfg", "pyproject.toml")
_NOT_INSTALLED = ("test", "tests", "example", "examples", "demo", "demos", "doc", "docs")


def helper_home(root: PurePath, paths: Collection[PurePath], build_text: str) -> PurePath | None:
    """Return the module's path for a tree of these files; None if one file can hold its own."""
    modules = [path for path in paths if path.suffix.lower() == ".py"]
    if len(modules) < 2:
        return None
    folder = root
    if any(root / name in paths for name in BUILD_SCRIPTS):
        # A project that is installed takes only its packages along.
        packages = {path.parent for path in modules if path.stem == "__init__"}
        outermost = {
            p for p in packages if p.parent not in packages and p.name not in _NOT_INSTALLED
        }
        sizes = Counter(p for path in modules for p in sorted(outermost) if p in path.parents)
        named = set(re.findall(r"\w+", build_text.lower()))
        folder = max(sizes, key=lambda p: (p.name.lower() in named, sizes[p]), default=root)
    # Two ported projects may meet in one process, so each module has its project's name.
    name = re.sub(r"\W|^(?=\d)", "_", folder.name.lower(), flags=re.ASCII)
    return folder / f"{name}{MODULE_SUFFIX}.py"
