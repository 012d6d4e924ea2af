"""Put the lines that belong to no old statement near the top of a ported module."""

import re
from collections.abc import Sequence

import libcst as cst

from . import inlined
from .api import COMPAT
from .context import Context
from .tree import code_of

_PRAGMA = "# optzoo-migrate: from=2"
_OPENING = re.compile(r"from __future__|[ru]?[\"']")
_IMPORT = re.compile(r"(import|from) |os\.environ|\w+\.disable_v2_behavior")
_FRAMEWORK_IMPORT = re.compile(r"(import|from) (tensorflow|tf_slim)\b")
# The parts of tf_slim 1.1 that reach for private names which TensorFlow has since moved.
_BROKEN_IN_SLIM = re.compile(
    r"tf\.contrib\..*(batch_norm|nets|optimize_loss|learning|training|legacy_(fu|li|re)|metrics"
    r"|tfexample_decoder|(local|global)_variable|recompute_grad|utils)"
)
_BLANK = cst.EmptyLine(indent=False)


def helper_statements(context: Context) -> list[cst.BaseStatement]:
    """Return the definitions of the local functions that the ported file needs."""
    names = list(context.effects.helpers)
    references = context.bindings.references.items()
    needs_mending = [
        node
        for node, reference in references
        if _BROKEN_IN_SLIM.match(reference.name)
        and (context.successor(reference.name, context.plan.versions, False) or "").startswith(
            "tf_slim"
        )
    ]
    if needs_mending:
        names.append("mend_tf_slim")
        message = (
            "this part of tf_slim needs names that TensorFlow moved; _mend_tf_slim puts them back"
        )
        context.report(needs_mending[0], "changed", "mended-slim", message)
    if not names:
        return []
    sources = inlined.definitions(names, code_of(context.spell(COMPAT)))
    sources += ["_mend_tf_slim()"] if needs_mending else []
    statements = (cst.parse_statement(text.lstrip()) for text in sources)
    return [statement.with_changes(leading_lines=[_BLANK] * 2) for statement in statements]


def _starts_like(line: cst.BaseStatement, pattern: re.Pattern[str]) -> bool:
    return isinstance(line, cst.SimpleStatementLine) and bool(pattern.match(code_of(line.body[0])))


def _past(body: Sequence[cst.BaseStatement], start: int, pattern: re.Pattern[str]) -> int:
    """Return the index of the first statement from ``start`` that does not fit the pattern."""
    misfits = (i for i in range(start, len(body)) if not _starts_like(body[i], pattern))
    return next(misfits, len(body))


def with_additions(
    module: cst.Module,
    context: Context,
    imports: Sequence[cst.BaseSmallStatement],
    helpers: Sequence[cst.BaseStatement],
    imports_go_first: bool,
) -> cst.Module:
    body: list[cst.BaseStatement] = list(module.body)
    top = _past(body, 0, _OPENING)
    start = top if imports_go_first else _past(body, top, _IMPORT)
    body[start:start] = [cst.SimpleStatementLine([small]) for small in imports]
    if helpers:
        found = (i for i, line in enumerate(body) if _starts_like(line, _FRAMEWORK_IMPORT))
        start = _past(body, next(found, top), _IMPORT)
        if start < len(body):
            lines = list(getattr(body[start], "leading_lines", ()))
            blanks = sum(not line.comment for line in lines[:2])
            body[start] = body[start].with_changes(leading_lines=[_BLANK] * (2 - blanks) + lines)
        body[start:start] = helpers
    pragma = [cst.EmptyLine(comment=cst.Comment(_PRAGMA))] if context.effects.needs_pragma else []
    return module.with_changes(body=body, header=[*module.header, *pragma])
