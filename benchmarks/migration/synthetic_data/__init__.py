"""Random data in each repository's format, and settings for a short run.

Each function is named after its repository, and runs before the port, so both trees get its edits.
"""

import contextlib
import pkgutil
from pathlib import Path

from ..old_python.made_up_data import RANDOM


def write_data(name: str, folder: Path) -> None:
    """Call `MODULE.FUNCTION` in the folder from which the repository is run."""
    function = pkgutil.resolve_name(f"{__name__}.{name}")
    RANDOM.seed(0)
    with contextlib.chdir(folder):
        function()
