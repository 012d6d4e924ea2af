"""What a migration reports."""

from dataclasses import dataclass
from typing import Literal

Level = Literal["changed", "check", "manual"]


@dataclass(frozen=True)
class Finding:
    """One thing that was changed, needs a look, or needs a person.

    ``line`` and ``column`` count from 1 in the original text; in a notebook, within ``cell``.
    """

    line: int
    column: int
    level: Level
    code: str
    message: str
    cell: int | None = None


@dataclass(frozen=True)
class Migration:
    """The ported ``text``, its findings, and the packages that it needs beside TensorFlow."""

    text: str
    findings: tuple[Finding, ...] = ()
    packages: tuple[str, ...] = ()


class MigrationError(ValueError):
    """The input cannot be ported. The message names the cause."""
