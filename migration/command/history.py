"""Ask Git when a tree's code was last changed."""

import datetime
import os
import subprocess
from pathlib import Path

_PATIENCE = 10  # seconds


def last_change(root: Path) -> datetime.date | None:
    """Return the day of the last commit to a Python file in a folder, if Git knows of one."""
    # Unlike `git log`, rev-list starts no program that a repository's own settings name.
    command = ["git", "rev-list", "-1", "--timestamp", "HEAD", "--", "*.py", "*.ipynb"]
    try:
        answer = subprocess.run(
            command,
            cwd=root,
            env=os.environ | {"GIT_ALLOW_PROTOCOL": ""},  # A partial clone would fetch.
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE,
        )
        seconds = int(answer.stdout.partition(b" ")[0])
        return datetime.datetime.fromtimestamp(seconds, datetime.UTC).date()
    except (OSError, ValueError, OverflowError, subprocess.TimeoutExpired):
        return None
