"""What a migration reports."""

from dataclasses import dataclass
from typing import Literal

Level = Literal["changed", "check", "manual"]
Code = Literal[
    "ambiguous-version",
    "arguments",
    "callback-arguments",
    "default-initializer",
    "dimension-value",
    "dropout-rate",
    "dynamic-name",
    "estimator",
    "flags",
    "graph-mode",
    "import",
    "indirect-call",
    "kept-on-compat",
    "keras-2",
    "keras-arguments",
    "keras-decay",
    "keras-defaults",
    "keras-epsilon",
    "keras-subclass",
    "label-gradient",
    "leaked-reuse",
    "legacy-keras",
    "magic",
    "mended-slim",
    "moving-average",
    "needs-graph",
    "numbers-changed",
    "old-checkpoint",
    "old-keras",
    "pickle",
    "private-method",
    "python2",
    "python2-division",
    "ragged-array",
    "relative-import",
    "removed",
    "renamed",
    "repeated-rows",
    "resize-size",
    "reverse-mask",
    "row-selection",
    "sharded-embedding",
    "shared-cell",
    "static-shape",
    "tensor-equality",
    "truncating-division",
    "unknown-keyword",
    "unknown-receiver",
    "unparsed-cell",
    "variable-op",
    "version-test",
]
_FAILS_LOUDLY = ("dynamic-name", "flags", "import", "python2", "renamed", "unknown-receiver")


@dataclass(frozen=True)
class Finding:
    """One thing that was changed, needs a look, or needs a person.

    ``line`` and ``column`` count from 1 in the original text; in a notebook, within ``cell``.
    """

    line: int
    column: int
    level: Level
    code: Code
    message: str
    cell: int | None = None

    @property
    def is_guess(self) -> bool:
        """Tell whether the numbers may change here with no error to show it."""
        return self.level == "check" and self.code not in _FAILS_LOUDLY


@dataclass(frozen=True)
class Migration:
    """The ported ``text``, its findings, and the packages that it needs beside TensorFlow."""

    text: str
    findings: tuple[Finding, ...] = ()
    packages: tuple[str, ...] = ()


class MigrationError(ValueError):
    """The input cannot be ported. The message names the cause."""


@dataclass(frozen=True)
class Port(Migration):
    """A file's migration, and the helpers that it imports from its project's module."""

    imported_helpers: tuple[str, ...] = ()
