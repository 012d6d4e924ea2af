"""The diff, and the report as text or JSON."""

import difflib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from ..catalog.api import ANY_VERSION
from ..planning.project import Project, describe
from ..results import Finding
from .files import is_foreign
from .run import FileResult

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """Escape what would let a file's name forge a line of the report, or steer the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text))


def diff(result: FileResult) -> str:
    if not result.migration or not result.is_changed:
        return ""
    before, after = (re.findall(r".*\n|.+", text) for text in (result.text, result.migration.text))
    name = printable(result.path)
    lines = difflib.unified_diff(before, after, name if result.path.exists() else "/dev/null", name)
    return "".join(
        line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in lines
    )


def _packages(results: Sequence[FileResult], project: Project) -> list[str]:
    needed = {name for result in results if result.migration for name in result.migration.packages}
    return sorted(needed.union(project.pins()))


def _evidence(project: Project) -> list[str]:
    return [
        f"{path}:{clue.line}: {clue.text} ({describe(clue.versions)})"
        for path, clue in sorted(project.evidence, key=lambda pair: len(pair[1].versions))
    ]


def _place(result: FileResult, finding: Finding) -> str:
    cell = f"cell {finding.cell}:" if finding.cell else ""
    return f"{result.path}:{cell}{finding.line}:{finding.column}"


def _next_steps(results: Sequence[FileResult], project: Project) -> list[str]:
    """Return what is left to do, the most pressing first."""
    steps: list[str] = []
    if failed := [result for result in results if result.error]:
        steps.append(f"Mend {failed[0].path} ({len(failed)} failed in all), and run the tool again")
    if packages := _packages(results, project):
        quoted = (f'"{name}"' if "<" in name else name for name in packages)
        steps.append(f"Install what the ported code needs: pip install {' '.join(quoted)}")
    if any(f.is_guess for result in results for f in result.findings):
        steps.append(
            "Some numbers may change. To port by running the original, and to prove the port, use "
            "optzoo-migrate port PROJECT --output DIR -- SCRIPT"
        )
    steps += _edits([result for result in results if result.is_reached])
    unreached = _edits([result for result in results if not result.is_reached])
    return steps + [f"{step}, which no entry point imports" for step in unreached]


def _edits(results: Sequence[FileResult]) -> Iterator[str]:
    for level, verb in (("manual", "Edit by hand"), ("check", "Check")):
        places = defaultdict(list)
        for result in results:
            for finding in result.findings:
                if finding.level == level:
                    places[finding.code].append(_place(result, finding))
        # The rare kinds come first: they take the least time, and are the easiest to overlook.
        for code, found in sorted(places.items(), key=lambda pair: len(pair[1])):
            yield f"{verb} {len(found)} of [{code}], starting at {found[0]}"


def _text_lines(results: Sequence[FileResult], project: Project, verb: str) -> Iterator[str]:
    levels: Counter[str] = Counter()
    heading = ["In files that no entry point imports:"]
    for result in sorted(results, key=lambda result: not result.is_reached):
        for finding in result.findings:
            if heading and not result.is_reached:
                yield heading.pop()
            levels[finding.level] += 1
            yield f"{_place(result, finding)}: {finding.level} [{finding.code}] {finding.message}"
        if result.backup:
            yield f"{result.backup}: holds the different file that was in the way"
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
    if steps := _next_steps(results, project):
        yield "What to do, in this order:"
        yield from (f"  {number}. {step}" for number, step in enumerate(steps, 1))


def not_copied(ignored: Sequence[Path], output: Path) -> str:
    """Name what a copy lacks: a program's data is often ignored, or a link."""
    paths = [
        str(path)
        for path in ignored
        if path.suffix != ".pyc" and not is_foreign(path) and path.resolve() != output.resolve()
    ]
    if not paths:
        return ""
    listed = ", ".join(paths[:5]) + f" and {len(paths) - 5} more" * (len(paths) > 5)
    advice = "Copy what the program reads, or use --write on a copy of the whole tree."
    return printable(f"Not copied, being ignored or links: {listed}. {advice}")


def as_text(results: Sequence[FileResult], project: Project, verb: str) -> str:
    return "\n".join(map(printable, _text_lines(results, project, verb)))


def as_json(results: Sequence[FileResult], project: Project, with_diffs: bool) -> str:
    entries = [
        {
            "path": str(result.path),
            "changed": result.is_changed and not result.error,
            "error": result.error,
            "reached": result.is_reached,
            "backup": result.backup and str(result.backup),
            "source_versions": result.plan and sorted(result.plan.versions),
            "target": result.plan and ("native" if result.plan.is_native else "compat"),
            "findings": [asdict(finding) for finding in result.findings],
            "diff": diff(result) if with_diffs else None,
        }
        for result in results
    ]
    report = {
        "source_versions": sorted(project.versions),
        "evidence": _evidence(project),
        "files": entries,
        "packages": _packages(results, project),
        "next_steps": _next_steps(results, project),
    }
    return json.dumps(report, indent=2)
