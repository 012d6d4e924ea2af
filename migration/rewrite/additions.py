"""Put the lines that belong to no old statement near the top of a ported module."""

import re
from collections.abc import Sequence

import libcst as cst

from ..analysis.tree import code_of
from ..catalog import api
from . import helper_module, inlining
from .context import Context

_PRAGMA = "# optzoo-migrate: from=2"
_OPENING = re.compile(r"from __future__|[ru]?[\"']")
_IMPORT = re.compile(r"(import|from) |os\.environ|\w+\.disable_v2_behavior")
_FRAMEWORK_IMPORT = re.compile(r"(import|from) (tensorflow|tf_slim|tf_keras|keras)\b")
# The parts of tf_slim 1.1 that reach for private names which TensorFlow has since moved.
_BROKEN_IN_SLIM = re.compile(
    r"tf\.contrib\..*(batch_norm|nets|optimize_loss|learning|training|legacy_(fu|li|re)|metrics"
    r"|tfexample_decoder|(local|global)_variable|recompute_grad|utils)"
)
_NEEDS_MENDING = re.compile(r"(import|from) tflearn\b")  # before it can be imported
_MENDS = re.compile(r"\b_mend_tflearn\b")
_BLANK = cst.EmptyLine(indent=False)


def helper_statements(context: Context) -> list[cst.BaseStatement]:
    """Return the definitions, or the imports, of the helpers that the ported file needs."""
    effects, plan = context.effects, context.plan
    for node, reference in context.bindings.references.items():
        if _BROKEN_IN_SLIM.match(reference.name):
            successor = context.successors.of(reference.name, plan.versions, False)
            if api.is_within(successor or "", "tf_slim"):
                message = (
                    "this part of tf_slim needs names that TensorFlow moved, which are put back"
                )
                context.set_up("_mend_tf_slim", node, "mended-slim", message)
    names = inlining.with_dependencies([*effects.setups, *effects.helpers])
    for name in names:
        context.needs(f"inline.{name[1:]}", *inlining.helpers()[name].imports)

    def spell(module: str) -> str:
        # Every helper that wants plain TensorFlow uses only what compat.v1 has too.
        return code_of(context.spell(context.root if module == "tf" else module))

    setups = [f"{context.helper_name(name)}()" for name in effects.setups]
    if plan.helper_import:
        used = (
            name for name in (*effects.setups, *effects.helpers) if not context.has_helper(name)
        )
        local_names = {name: context.helper_name(name) for name in used}
        lines = helper_module.import_lines(plan.helper_import, local_names) if local_names else []
        return [cst.parse_statement(line) for line in (*lines, *setups)]
    sources = [
        inlining.source_of(name, context.helper_name, spell)
        for name in names
        if not context.has_helper(name)
    ]
    statements = map(cst.parse_statement, (*sources, *setups))
    return [statement.with_changes(leading_lines=[_BLANK] * 2) for statement in statements]


def _starts_like(line: cst.BaseStatement, pattern: re.Pattern[str]) -> bool:
    return isinstance(line, cst.SimpleStatementLine) and bool(pattern.match(code_of(line.body[0])))


def _past(body: Sequence[cst.BaseStatement], start: int, pattern: re.Pattern[str]) -> int:
    """Return the index of the first statement from ``start`` that does not fit the pattern."""
    misfits = (i for i in range(start, len(body)) if not _starts_like(body[i], pattern))
    return next(misfits, len(body))


def past_opening(body: Sequence[cst.BaseStatement]) -> int:
    """Return the index of the first statement after the docstring and the future imports."""
    return _past(body, 0, _OPENING)


def _insert_spaced(
    body: list[cst.BaseStatement], start: int, helpers: Sequence[cst.BaseStatement]
) -> None:
    if helpers and start < len(body):
        lines = list(getattr(body[start], "leading_lines", ()))
        blanks = sum(not line.comment for line in lines[:2])
        body[start] = body[start].with_changes(leading_lines=[_BLANK] * (2 - blanks) + lines)
    body[start:start] = helpers


def with_additions(
    module: cst.Module,
    context: Context,
    imports: Sequence[cst.BaseSmallStatement],
    helpers: Sequence[cst.BaseStatement],
    imports_go_first: bool,
) -> cst.Module:
    body: list[cst.BaseStatement] = list(module.body)
    top = past_opening(body)
    start = top if imports_go_first else _past(body, top, _IMPORT)
    body[start:start] = [cst.SimpleStatementLine([small]) for small in imports]
    if helpers:
        found = (i for i, line in enumerate(body) if _starts_like(line, _FRAMEWORK_IMPORT))
        start = _past(body, next(found, top), _IMPORT)
        early = next((i for i in range(start) if _starts_like(body[i], _NEEDS_MENDING)), start)
        is_imported = bool(context.plan.helper_import)
        start = early if is_imported else start
        if context.effects.helpers and (is_imported or not context.effects.setups):
            # Code above TensorFlow's import may already call a helper that has no need of it.
            names = "|".join(map(context.helper_name, context.effects.helpers))
            users = (i for i in range(start) if re.search(rf"\b({names})\b", code_of(body[i])))
            start = next(users, start)
        if is_imported:
            above = {code_of(line).strip() for line in body[:start]}
            body[start:start] = [line for line in helpers if code_of(line).strip() not in above]
        else:
            # The others may need the file's own import of TensorFlow, which can come later.
            mends = [line for line in helpers if _MENDS.search(code_of(line))]
            _insert_spaced(body, start, [line for line in helpers if line not in mends])
            _insert_spaced(body, min(early, start), mends)
    pragma = [cst.EmptyLine(comment=cst.Comment(_PRAGMA))] if context.effects.needs_pragma else []
    return module.with_changes(body=body, header=[*module.header, *pragma])
