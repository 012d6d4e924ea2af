"""One project, from its sources to their ports: analyse, plan, rewrite."""

import difflib
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePath

import libcst as cst

from .analysis.survey import Survey
from .catalog.api import V2
from .planning.project import Options, Plan, Project
from .results import Finding, Migration, MigrationError, Port
from .rewrite.context import Context
from .rewrite.imports import ImportPorter
from .rewrite.rewriter import Rewriter
from .rewrite.rule import NodeRule
from .rules import RULES
from .source import python2
from .source.indents import with_nested_indents
from .source.star_imports import with_leaked_imports
from .source.text import Source, read_source, room_to_recurse

_TRIGGERS = [rule.trigger for rule in RULES if isinstance(rule, NodeRule) and rule.trigger]
_PYTHON2_SHEBANG = re.compile(r"\A(#!.*\bpython)2[\d.]*")


@room_to_recurse()
def migrate_source(
    text: str,
    *,
    source_version: str = "auto",
    target: str = "auto",
    python: str = "auto",
    keras: str = "auto",
) -> Migration:
    """Port the text of one Python file.

    Args:
        text: Python 2 or 3 source. It is never run.
        source_version: "0.12", "1.15", "2", or "auto" to infer it.
        target: "native", "compat", or "auto" for compat only if the code builds a graph.
        python: "2", "3", or "auto": what ``/`` meant where the text does not show it.
        keras: "2" for tf_keras, "3", or "auto" for 2 only if the code needs it.

    Raises:
        MigrationError: The text cannot be parsed, or is past a limit.

    Example:
        >>> source = "import tensorflow as tf\\ny = tf.mul(a, b)"
        >>> migrate_source(source).text.splitlines()[1]
        'y = tf.multiply(a, b)'
    """
    if not isinstance(text, str):
        raise TypeError(f"text must be a str, not {type(text).__name__}")
    options = Options(source_version, target, python, keras)
    source, path = read_source(text), PurePath("<source>")
    project = Project({path: source}, options)
    migration = port(source, project.surveys[path], project.plan(path))
    return replace(migration, packages=tuple(sorted({*migration.packages, *project.pins()})))


def _has_work(code: str, survey: Survey, plan: Plan) -> bool:
    """Most files of a project have nothing to port, and are spared LibCST's parser."""
    if survey.needs_rewriter or plan.siblings or plan.extends_path or plan.is_python2:
        return True
    if (plan.may_be_python2 and "/" in code) or (plan.habits.uses_keras and survey.keras.signs):
        return True
    return any(trigger.search(code) for trigger in _TRIGGERS)


@room_to_recurse()
def port(source: Source, survey: Survey, plan: Plan) -> Migration:
    code = source.code
    if plan.is_python2 and code == source.plain:
        code = python2.convert(code, parses_as_python3=True)
    if plan.is_python2 or survey.needs_rewriter:
        code = _PYTHON2_SHEBANG.sub(r"\g<1>3", code)
    findings = []
    if code != source.plain:
        findings.append(Finding(1, 1, "changed", "python2", "converted from Python 2"))
    if code != (code := with_leaked_imports(code)):
        message = "modules that came along with a star import from Keras are now imported"
        findings.append(Finding(1, 1, "changed", "import", message))
    if not _has_work(code, survey, plan):
        return Migration(source.restore(code), tuple(findings))

    try:
        context = Context(with_nested_indents(code), plan, source.has_true_division)
        module = context.tree.module.visit(Rewriter(context, RULES))
        module = module.visit(ImportPorter(context))
        is_changed = any(note.level == "changed" for note in context.effects.notes)
        ported = module.code if is_changed else code
        python2.parse(ported)
    except (cst.ParserSyntaxError, cst.CSTValidationError, SyntaxError) as error:
        raise MigrationError(f"could not be rewritten: {error}".splitlines()[0]) from error
    except RecursionError as error:
        raise MigrationError("nested too deeply to rewrite") from error

    original_line = _line_map(source.plain, code)
    for note in context.effects.notes:
        start = context.tree.start(note.node)
        findings.append(Finding(start.line, start.column + 1, note.level, note.code, note.message))
    findings += _gate_findings(context) + _keras2_findings(context)
    located = {replace(finding, line=original_line(finding.line)): None for finding in findings}
    ordered = sorted(located, key=lambda finding: (finding.line, finding.column))
    packages = tuple(sorted(context.effects.packages))
    if plan.helper_import:
        helpers = (*context.effects.setups, *context.effects.helpers)
        imported = tuple(name for name in helpers if not context.has_helper(name))
        return Port(source.restore(ported), tuple(ordered), packages, imported)
    return Migration(source.restore(ported), tuple(ordered), packages)


def _gate_findings(context: Context) -> list[Finding]:
    versions = context.plan.versions
    message = (
        "this test of the version may go the other way today; see that the branch taken is right"
    )
    return [
        Finding(gate.line, gate.column, "check", "version-test", message)
        for gate in context.survey.gates
        if V2 not in versions
        and (
            gate.holds_in is None or {v in gate.holds_in for v in versions} != {V2 in gate.holds_in}
        )
    ]


def _keras2_findings(context: Context) -> list[Finding]:
    """Report what only Keras 2 can run, in a project that something else holds to Keras 3."""
    if not context.plan.habits.uses_keras or not context.successors.uses_keras3_for("keras"):
        return []
    advice = "needs Keras 2; rewrite it for Keras 3, " + (
        "which the successors of Addons' optimizers need"
        if context.plan.habits.uses_addons_optimizers
        else "or pass --keras 2"
    )
    return [
        Finding(sign.line, sign.column, "manual", "keras-2", f"{sign.text} {advice}")
        for sign in context.survey.keras.signs
        if not sign.has_keras3_port
    ]


def _line_map(original: str, converted: str) -> Callable[[int], int]:
    """Map line numbers back across the imports that the Python 2 conversion adds and removes."""
    before, after = original.split("\n"), converted.split("\n")
    if len(before) == len(after):
        return lambda line: line
    lines = {}
    for _, start, end, new_start, new_end in difflib.SequenceMatcher(
        None, before, after
    ).get_opcodes():
        for offset, index in enumerate(range(new_start, new_end)):
            lines[index + 1] = max(min(start + offset + 1, end), 1)
    return lambda line: lines.get(line, line)
