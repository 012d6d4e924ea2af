"""Port one surveyed source."""

import difflib
from collections.abc import Callable
from dataclasses import replace

import libcst as cst

from . import python2, rules  # noqa: F401 (importing the rules registers them)
from .api import V2
from .context import ADDONS, Context
from .findings import Finding, Migration, MigrationError
from .imports import ImportPorter
from .project import Plan, Project
from .rewriter import Rewriter
from .source import Source, read_source
from .survey import survey


def migrate_source(
    text: str, *, source_version: str = "auto", target: str = "auto", python: str = "auto"
) -> Migration:
    """Port the text of one Python file.

    Args:
        text: Python 2 or 3 source. It is never run.
        source_version: "0.12", "1.15", "2", or "auto" to infer it.
        target: "native", "compat", or "auto" for compat only if the code builds a graph.
        python: "2", "3", or "auto": what ``/`` meant where the text does not show it.

    Raises:
        MigrationError: The text cannot be parsed, or is past a limit.
    """
    if not isinstance(text, str):
        raise TypeError(f"text must be a str, not {type(text).__name__}")
    source = read_source(text)
    project = Project({"<source>": source}, source_version, target, python)
    return port(source, project.plan(source))


def port(source: Source, plan: Plan) -> Migration:
    code, found = source.code, source.survey
    if plan.is_python2 and code == source.plain:
        code = python2.convert(code, parses_as_python3=True)
        found = survey(python2.parse(code), code)
    findings = []
    if code != source.plain:
        findings.append(Finding(1, 1, "changed", "python2", "converted from Python 2"))
    may_divide = "/" in code and (plan.is_python2 or plan.may_be_python2)
    if not found.needs_rewriter and not may_divide:
        return Migration(source.restore(code), tuple(findings))

    try:
        context = Context(code, found, plan, source.has_true_division)
        module = context.tree.module.visit(Rewriter(context))
        module = module.visit(ImportPorter(context))
        is_changed = any(level == "changed" for _, level, _, _ in context.effects.findings)
        ported = module.code if is_changed else code
        python2.parse(ported)
    except (cst.ParserSyntaxError, cst.CSTValidationError, SyntaxError) as error:
        raise MigrationError(f"could not be rewritten: {error}".splitlines()[0]) from error
    except RecursionError as error:
        raise MigrationError("nested too deeply to rewrite") from error

    original_line = _line_map(source.plain, code)
    for node, level, rule, message in context.effects.findings:
        start = context.tree.start(node)
        findings.append(Finding(start.line, start.column + 1, level, rule, message))
    findings += _gate_findings(context)
    located = {replace(finding, line=original_line(finding.line)): None for finding in findings}
    ordered = sorted(located, key=lambda finding: (finding.line, finding.column))
    return Migration(source.restore(ported), tuple(ordered), _packages(ported))


def _gate_findings(context: Context) -> list[Finding]:
    versions = context.plan.versions
    message = (
        "this test of the version may go the other way today; see that the branch taken is right"
    )
    return [
        Finding(line, column, "check", "version-test", message)
        for line, column, holds in context.survey.gates
        if V2 not in versions
        and (holds is None or any((version in holds) != (V2 in holds) for version in versions))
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


def _packages(code: str) -> tuple[str, ...]:
    marks = {
        "TF_USE_LEGACY_KERAS": "tf_keras",
        "from tf_keras": "tf_keras",
        ADDONS: "tf_optzoo",
        "tf_slim": "tf_slim",
    }
    return tuple(sorted({package for mark, package in marks.items() if mark in code}))
