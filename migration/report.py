"""The diff, and the report as text or JSON."""

import difflib
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from .api import ANY_VERSION
from .project import Project, describe
from .run import FileResult


def diff(result: FileResult) -> str:
    if not result.migration or not result.is_changed:
        return ""
    before, after = (re.findall(r".*\n|.+", text) for text in (result.text, result.migration.text))
    lines = difflib.unified_diff(before, after, str(result.path), str(result.path))
    return "".join(
        line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in lines
    )


def _packages(results: Sequence[FileResult]) -> list[str]:
    return sorted(
        {name for result in results if result.migration for name in result.migration.packages}
    )


def _evidence(project: Project) -> list[str]:
    return [
        f"{path}:{clue.line}: {clue.text} ({describe(clue.versions)})"
        for path, clue in sorted(project.evidence, key=lambda pair: len(pair[1].versions))
    ]


def _text_lines(results: Sequence[FileResult], project: Project, verb: str) -> Iterator[str]:
    levels: Counter[str] = Counter()
    for result in results:
        for finding in result.migration.findings if result.migration else ():
            levels[finding.level] += 1
            cell = f"cell {finding.cell}:" if finding.cell else ""
            where = f"{result.path}:{cell}{finding.line}:{finding.column}"
            yield f"{where}: {finding.level} [{finding.code}] {finding.message}"
    if not project.versions:
        yield "Source version: the files disagree, so each was judged on its own"
    elif project.versions != ANY_VERSION:
        yield f"Source version: {describe(project.versions)}"
    yield from (f"  evidence: {line}" for line in _evidence(project))
    changed = sum(result.is_changed and not result.error for result in results)
    failed = sum(bool(result.error) for result in results)
    target = "compat" if project.uses_graph else "native"
    yield (
        f"{changed} of {len(results)} files {verb} (target: {target}), {failed} failed; "
        f"{levels['changed']} changes, {levels['check']} to check, {levels['manual']} manual"
    )
    if packages := _packages(results):
        yield f"The ported code needs: pip install {' '.join(packages)}"


def as_text(results: Sequence[FileResult], project: Project, verb: str) -> str:
    return "\n".join(_text_lines(results, project, verb))


def as_json(results: Sequence[FileResult], project: Project, with_diffs: bool) -> str:
    entries = [
        {
            "path": str(result.path),
            "changed": result.is_changed and not result.error,
            "error": result.error,
            "source_versions": result.plan and sorted(result.plan.versions),
            "target": result.plan and ("native" if result.plan.is_native else "compat"),
            "findings": [asdict(f) for f in result.migration.findings] if result.migration else [],
            "diff": diff(result) if with_diffs else None,
        }
        for result in results
    ]
    report = {
        "source_versions": sorted(project.versions),
        "evidence": _evidence(project),
        "files": entries,
        "packages": _packages(results),
    }
    return json.dumps(report, indent=2)
