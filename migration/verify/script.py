"""Join the modules of ``recorder/`` into the one script that travels to an old machine.

It is text and not a zipapp, so that it can be read, pasted, and redirected by any shell.
"""

import re
import textwrap
from functools import cache
from pathlib import Path

from ..rewrite.inlining import helpers

# Each comes after those that it imports. They share one namespace in the script.
MODULES = (
    "__init__",
    "patching",
    "entries",
    "recordings",
    "lines",
    "run",
    "randomness",
    "ordering",
    "sources",
    "surroundings",
    "generators",
    "results",
    "queues",
    "graphs",
    "eager",
    "program",
)
_SIBLING_IMPORT = re.compile(r"^from \.\w+ import (\([^)]*\)|.*)\n", re.MULTILINE)


@cache
def recorder_script() -> str:
    folder = Path(__file__).with_name("recorder")
    texts = ((folder / f"{name}.py").read_text(encoding="utf-8") for name in MODULES)
    parts = [_SIBLING_IMPORT.sub("", text).strip() for text in texts]
    names = textwrap.fill(" ".join(helpers()), 100)
    parts.append(f'HELPERS.update("""\n{names}\n""".split())')
    return "\n\n\n".join([*parts, 'if __name__ == "__main__":\n    main()\n'])
