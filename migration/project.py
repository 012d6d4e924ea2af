"""Decide, from the surveys of all files, how each one is ported."""

from collections.abc import Mapping
from dataclasses import dataclass

from .api import ANY_VERSION, V0, V1, V2, Versions
from .source import Source
from .survey import Clue, Survey, common_versions

SOURCE_VERSIONS = ("auto", V0, V1, V2)
TARGETS = ("auto", "native", "compat")
PYTHONS = ("auto", "2", "3")


@dataclass(frozen=True)
class Plan:
    """How one file is ported."""

    versions: Versions
    is_native: bool
    uses_legacy_keras: bool
    disables_v2: bool
    is_python2: bool
    may_be_python2: bool


def describe(versions: Versions) -> str:
    return " or ".join(sorted(versions))


class Project:
    """Files that are ported together, so that one's evidence serves the others."""

    def __init__(
        self, sources: Mapping[str, Source], source_version: str, target: str, python: str
    ) -> None:
        for name, value, choices in (
            ("source_version", source_version, SOURCE_VERSIONS),
            ("target", target, TARGETS),
            ("python", python, PYTHONS),
        ):
            if value not in choices:
                raise ValueError(f"{name} must be one of {choices}, not {value!r}")
        self._given_version = None if source_version == "auto" else source_version
        self._given_python = None if python == "auto" else int(python)
        self._target = target
        self._dialects = {source.python for source in sources.values()} - {None}

        first_clues: dict[Versions, tuple[str, Clue]] = {}
        for path, source in sources.items():
            if not source.survey.declared_version:
                for versions, clue in source.survey.clues.items():
                    first_clues.setdefault(versions, (path, clue))
        self.evidence = [] if self._given_version else list(first_clues.values())
        # Empty when files disagree; each is then judged on its own evidence.
        self.versions = (
            frozenset({self._given_version})
            if self._given_version
            else common_versions([clue for _, clue in self.evidence])
        )

        surveys = [source.survey for source in sources.values()]
        graphs = [survey for survey in surveys if self._is_old_graph(survey)]
        self.uses_graph = target == "compat" or (target == "auto" and bool(graphs))
        self._sets_mode = any(survey.sets_mode for survey in surveys)
        self._uses_legacy_keras = any(
            survey.needs_legacy_keras or (survey.uses_keras and not self._is_native(survey))
            for survey in surveys
        )

    def _versions_of(self, survey: Survey) -> Versions:
        if survey.declared_version:
            return frozenset({survey.declared_version})
        own = common_versions(list(survey.clues.values()))
        if self._given_version:
            return self.versions
        return (own & self.versions) or own or ANY_VERSION - {V2}

    def _is_old_graph(self, survey: Survey) -> bool:
        return survey.uses_graph and V2 not in self._versions_of(survey)

    def _is_native(self, survey: Survey) -> bool:
        is_modern = V2 in self._versions_of(survey) and self._target != "compat"
        return not self.uses_graph or is_modern

    def plan(self, source: Source) -> Plan:
        survey = source.survey
        versions, is_native = self._versions_of(survey), self._is_native(survey)
        if self._target == "compat" and versions != {V2}:
            versions -= {V2}
        if survey.imports_compat and V0 in versions and not survey.declared_version:
            # Nothing older than 1.13 has compat.v1: this file was ported already.
            versions = frozenset({V1})
        is_python2 = (source.python or self._given_python) == 2 or (
            not source.python and not self._given_python and self._dialects == {2}
        )
        is_undecided = not source.python and not self._given_python and self._dialects != {3}
        is_unswitched_graph = survey.imports_compat and survey.uses_graph and not self._sets_mode
        return Plan(
            versions=versions,
            is_native=is_native,
            uses_legacy_keras=self._uses_legacy_keras,
            disables_v2=not survey.sets_mode
            and (not is_native or (is_unswitched_graph and versions != {V2})),
            is_python2=is_python2,
            may_be_python2=is_undecided and V2 not in versions and not survey.imports_compat,
        )
