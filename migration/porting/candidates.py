"""The ports that a project can have, the most current first, rewritten by what its run showed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ..analysis import pins
from ..analysis.facts import Facts
from ..catalog.api import V0, V1, V2
from ..command import run
from ..command.run import FileResult
from ..planning.project import Options, Project
from ..results import Finding
from ..verify.rounding import Recording

_OF_OLD_KERAS = ("keras-defaults", "old-keras")


@dataclass
class Candidate:
    results: list[FileResult]
    project: Project
    obstacle: str | None = None  # why it is not the port

    @property
    def name(self) -> str:
        parts = ["tf.compat.v1" if self.project.uses_graph else "native TensorFlow"]
        if self.project.keras2_reason or self.project.uses_keras:
            parts.append("tf_keras" if self.project.keras2_reason else "Keras 3")
        return " and ".join(parts)

    @property
    def texts(self) -> dict[Path, bytes]:
        return {r.relative: r.ported for r in self.results if r.is_changed and not r.error}

    @property
    def packages(self) -> set[str]:
        return {name for r in self.results if r.migration for name in r.migration.packages}

    def findings(self) -> Iterator[tuple[str, Finding]]:
        for result in self.results:
            for finding in result.findings:
                yield result.relative.as_posix(), finding


def _numbers(release: str | None) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", release or "")[:3]))


def ran_as_a_graph(original: Recording) -> bool:
    return any(update["steps"] for update in original["updates"])


def facts_of(original: Recording) -> Facts:
    libraries = {name: _numbers(each["release"]) for name, each in original["packages"].items()}
    libraries["tensorflow"] = _numbers(original["tensorflow"])
    dating = pins.as_observed(libraries["tensorflow"], _numbers(original["keras"]))
    return Facts(dating, libraries, original["divisions"])


def _obstacle(candidate: Candidate, safest: Candidate, ran: dict[str, list[int]]) -> str | None:
    """A run proves nothing of the code that it did not reach, so that must not need the old API."""
    known = {
        (path, finding.line) for path, finding in safest.findings() if finding.level == "manual"
    }
    for path, finding in candidate.findings():
        if finding.level == "manual" and (path, finding.line) not in known:
            return f"{path}:{finding.line}: {finding.message.partition(';')[0]}"
    kept = {(path, finding.line, finding.code) for path, finding in candidate.findings()}
    for path, finding in safest.findings():
        is_lost = finding.code in _OF_OLD_KERAS and (path, finding.line, finding.code) not in kept
        if is_lost and path not in ran:
            return f"{path}:{finding.line}, which did not run: {finding.message.partition(';')[0]}"
    return None


def candidates(tree: Path, output: Path, original: Recording) -> list[Candidate]:
    """Those with an obstacle need no run."""
    facts, major = facts_of(original), _numbers(original["tensorflow"])[0]

    def rewritten(options: Options) -> Candidate:
        results, others, _ = run.collect([tree], output, takes_ignored=True)
        return Candidate(results, run.migrate(results, options, run.Tree(tree, others, facts)))

    told = Options((V0, V1, V2)[major], python=str(original["python"][0]))
    safest = rewritten(told)
    uses_keras = safest.project.uses_keras
    choices = (
        [replace(told, target="native", keras=keras) for keras in ("3", "2")] if uses_keras else []
    )
    choices += [replace(told, target="native")] * (not uses_keras and safest.project.uses_graph)
    if ran_as_a_graph(original) and (uses_keras or not safest.project.uses_graph):
        # Standalone Keras built a graph on TensorFlow 2 as well.
        version = V1 if major == 2 and facts.dating.standalone else told.source_version
        graph = replace(
            told, source_version=version, target="compat", keras="2" if uses_keras else "auto"
        )
        safest = rewritten(graph)
    found = [rewritten(options) for options in choices]
    found = [each for each in found if each.texts != safest.texts]
    for each in found:
        each.obstacle = _obstacle(each, safest, original["ran"])
    return [*found, safest]
