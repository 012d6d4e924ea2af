"""Ask Git when a tree's code was changed, and which files it tracks."""

import datetime
import os
import subprocess
from pathlib import Path

_PATIENCE = 10  # seconds


def _answer(root: Path, *words: str) -> str:
    try:
        answer = subprocess.run(
            # A repository's own settings may name a program to start.
            ["git", "-c", "core.fsmonitor=false", *words],
            cwd=root,
            env=os.environ | {"GIT_ALLOW_PROTOCOL": ""},  # A partial clone would fetch.
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return os.fsdecode(answer.stdout)


def changes(root: Path) -> list[datetime.date]:
    """Return the days of the last commits to the Python files in a folder, the newest first."""
    # Unlike `git log`, rev-list starts no program that those settings name.
    command = "rev-list", "-200", "--timestamp", "--parents", "HEAD", "--", "*.py", "*.ipynb"
    commits = [line.split() for line in _answer(root, *command).splitlines()]
    # A shallow clone's first commit seems to add every file, whenever that was written.
    if commits and _answer(root, "rev-parse", "--is-shallow-repository").strip() == "true":
        commits = [words for words in commits if len(words) > 2]
    seconds = (min(int(words[0]), 2**33) for words in commits)
    return [datetime.datetime.fromtimestamp(each, datetime.UTC).date() for each in seconds]


def tracked(root: Path) -> set[Path]:
    """Return the files that Git tracks in a folder, and the folders that hold them."""
    names = map(Path, filter(None, _answer(root, "ls-files", "-z").split("\0")))
    return {root / path for name in names for path in (name, *name.parents)}
