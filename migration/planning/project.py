"""Decide, from the surveys of all files, how each one is ported."""

import os
import sys
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, fields
from pathlib import PurePath

from ..analysis.evidence import ONLY_V0
from ..analysis.facts import Divisions, Facts
from ..analysis.pins import KERAS_3, Dating
from ..analysis.survey import Clue, Survey, common_versions
from ..catalog.api import ANY_VERSION, OLD_VERSIONS, V0, V1, V2, Versions, table
from ..source.text import Source
from .modules import Modules
from .reach import entry_points, reached_from

CHOICES = {
    "source_version": ("auto", V0, V1, V2),
    "target": ("auto", "native", "compat"),
    "python": ("auto", "2", "3"),
    "keras": ("auto", "2", "3"),
}
_ONLY_V2 = frozenset({V2})


@dataclass(frozen=True)
class Options:
    source_version: str = "auto"
    target: str = "auto"
    python: str = "auto"
    keras: str = "auto"

    def __post_init__(self) -> None:
        for option in fields(self):
            value, choices = getattr(self, option.name), CHOICES[option.name]
            if value not in choices:
                raise ValueError(f"{option.name} must be one of {choices}, not {value!r}")


@dataclass(frozen=True)
class Habits:
    """What the project does somewhere, and a rule must know everywhere."""

    uses_keras: bool
    uses_standalone_keras: bool
    uses_lazy_optimizer: bool
    reuses_variables: bool
    has_sparse_gradients: bool
    adds_flags: bool
    reads_short_accuracy: bool
    reads_function_names: bool
    restores: bool
    uses_addons_optimizers: bool
    own_members: frozenset[str]


@dataclass(frozen=True)
class HelperImport:
    """How one file reaches the module of its project's helpers."""

    module: str
    folder: tuple[str, ...] | None  # the way there from the file's own, unless Python looks there


@dataclass(frozen=True)
class Plan:
    """How one file is ported."""

    versions: Versions
    is_native: bool
    keras2_reason: str | None  # why the project runs on tf_keras, if it does
    has_early_optimizers: bool  # those of Keras 2.10 and before, which tf_keras calls legacy
    keras_release: tuple[int, int] | None  # the newest that it can have run on, if that is known
    named_keras: tuple[int, ...] | None  # the release of standalone Keras that it names
    is_before_tensorflow_2_2: bool  # for certain
    disables_v2: bool
    is_python2: bool
    may_be_python2: bool
    habits: Habits
    answers: Mapping[str, str]  # what its imports from the project's other modules mean
    own_packages: frozenset[str]  # the names of the project's folders and modules
    shared_names: frozenset[str]  # those that other modules take from it
    siblings: frozenset[str]  # the modules that it imports as only Python 2 could
    extends_path: bool  # for the sake of such imports, where they cannot be made relative
    helper_import: HelperImport | None  # None if its helpers are written into it
    guesses_keras: bool  # nothing shows which Keras it ran on
    libraries: Mapping[str, tuple[int, ...]] | None  # the releases that a run showed
    divisions: Divisions

    @property
    def uses_legacy_keras(self) -> bool:
        return self.keras2_reason is not None

    @property
    def is_past_keras_2_2(self) -> bool:
        return bool(self.named_keras and self.named_keras >= (2, 3))


def describe(versions: Versions) -> str:
    return " or ".join(sorted(versions))


def _habits(surveys: list[Survey]) -> Habits:
    flags = [survey.flags for survey in surveys]
    assigned = {name for use in flags for name in use.assigned}
    if any(use.is_passed for use in flags):
        assigned |= {name for use in flags for name in use.assigned_elsewhere}
    return Habits(
        uses_keras=any(survey.keras.is_used for survey in surveys),
        uses_standalone_keras=any(survey.keras.is_standalone for survey in surveys),
        uses_lazy_optimizer=any(survey.keras.has_lazy_optimizer for survey in surveys),
        reuses_variables=any(survey.reuses_variables for survey in surveys),
        has_sparse_gradients=any(survey.has_sparse_gradients for survey in surveys),
        adds_flags=bool(assigned - {name for use in flags for name in use.defined}),
        reads_short_accuracy=any(survey.reads_short_accuracy for survey in surveys),
        reads_function_names=any(survey.reads_function_names for survey in surveys),
        restores=any(survey.restores for survey in surveys),
        uses_addons_optimizers=any(survey.keras.has_addons_optimizer for survey in surveys),
        own_members=frozenset(name for survey in surveys for name in survey.own_members),
    )


class Project:
    """Files that are ported together, so that one's evidence serves the others."""

    def __init__(
        self,
        sources: Mapping[PurePath, Source],
        options: Options,
        helper_home: PurePath | None = None,
        dating: Dating | None = None,
        facts: Facts | None = None,
    ) -> None:
        self.sources, self._options, self._facts = sources, options, facts
        self._helper_home = helper_home
        self._modules = Modules(sources)
        self.surveys = {path: self._modules.survey(path) for path in sources}
        self._siblings = self._modules.siblings_imported(self.surveys)
        self._script_folders = self._modules.folders_of_scripts(self.surveys, self._siblings)
        self._imports = {p: self._modules.imported_by(p, s) for p, s in self.surveys.items()}
        self._own_packages = frozenset(part for p in sources for part in (p.stem, p.parent.name))
        self._eager_files = self._find_eager_files()
        self._dialects = {source.python for source in sources.values()} - {None}
        self._is_told = options.source_version != "auto"
        self._dating = dating
        self._drop_weak_clues()
        if dating and (dating.keras < (2, 3) or dating.is_before_tensorflow_2):
            self._date_keras(dating)
        self.evidence = [] if self._is_told else self._first_clues()
        # Empty when files disagree; each is then judged on its own evidence.
        self.versions = (
            frozenset({options.source_version})
            if self._is_told
            else common_versions([clue for _, clue in self.evidence])
        )
        for path in self._find_newer_files():
            self.surveys[path].clues[_ONLY_V2] = Clue(_ONLY_V2, 1, "an eager program")
        surveys = list(self.surveys.values())
        self.uses_graph = options.target == "compat" or (
            options.target == "auto" and any(map(self._is_old_graph, surveys))
        )
        self._sets_mode = any(survey.sets_mode for survey in surveys)
        self._habits = _habits(surveys)
        self._has_keras3_code = any(survey.keras.needs_keras3 for survey in surveys)
        self.keras2_reason = self._choose_keras(surveys)

    def _drop_weak_clues(self) -> None:
        """A private name that is gone does not make a program for TensorFlow 2 an older one."""
        surveys = self.surveys.values()
        is_new = any(_ONLY_V2 in survey.clues for survey in surveys)
        if not any(survey.enables_eager for survey in surveys):
            is_new |= any(survey.expects_eager for survey in surveys)
        for survey in surveys if is_new else ():
            if _ONLY_V2 in survey.clues or not survey.uses_graph:
                survey.clues = {key: clue for key, clue in survey.clues.items() if not clue.is_weak}

    def _date_keras(self, dating: Dating) -> None:
        """Standalone Keras code seldom shows its age, though its defaults depend on it."""
        surveys = list(self.surveys.values())
        # A README outlives a port, so it needs a sign in the code, unless it names Keras' release.
        is_ported = any(s.selects_keras or s.keras.needs_keras3 for s in surveys)
        is_old = any(s.keras.signs or s.keras.has_old_optimizer for s in surveys)
        is_old |= bool(dating.standalone) and self._options.keras != "3"
        clues = [clue for survey in surveys for clue in survey.clues.values()]
        if is_old and not is_ported and V1 in common_versions(clues):
            for survey in (survey for survey in surveys if survey.keras.is_used):
                if survey.keras.is_standalone or dating.is_before_tensorflow_2:
                    survey.add(Clue(OLD_VERSIONS, 1, dating.words))

    def _find_eager_files(self) -> set[PurePath]:
        """Find the files that may be imported after another has turned eager execution on."""
        switches = {path for path, survey in self.surveys.items() if survey.enables_eager}
        programs = (reached_from([path], self._imports) for path in self.surveys if switches)
        eager = {path for files in programs if files & switches for path in files}
        return {path for path in eager - switches if not self.surveys[path].feeds_default_graph}

    def _find_newer_files(self) -> set[PurePath]:
        """Find the programs for TensorFlow 2 that lie beside older ones, less what they share."""
        is_dated = self._dating and self._dating.keras >= (2, 3)
        eager = {
            path
            for path, survey in self.surveys.items()
            if survey.expects_eager or (is_dated and survey.keras.is_used)
        }
        if self._is_told or V2 in self.versions or not eager:
            return set()
        older = {
            path
            for path, survey in self.surveys.items()
            if V2 not in common_versions(list(survey.clues.values()))
            or survey.feeds_default_graph
            or survey.enables_eager
            or survey.keras.is_standalone
        }
        programs = [reached_from([path], self._imports) for path in self.surveys]
        of_older = {path for files in programs if files & older for path in files}
        return {path for files in programs if files & eager for path in files} - of_older

    def _first_clues(self) -> list[tuple[PurePath, Clue]]:
        first: dict[Versions, tuple[PurePath, Clue]] = {}
        for path, survey in self.surveys.items():
            if survey.was_ported_from_v0:
                first.setdefault(ONLY_V0, (path, Clue(ONLY_V0, 1, "an earlier, unfinished run")))
            # What a file looks like once it is ported says nothing of the others.
            elif not survey.declared_version and not (survey.imports_compat and survey.sets_mode):
                for versions, clue in survey.clues.items():
                    first.setdefault(versions, (path, clue))
        return list(first.values())

    def _versions_of(self, survey: Survey) -> Versions:
        if survey.declared_version:
            return frozenset({survey.declared_version})
        own = common_versions(list(survey.clues.values()))
        if own == {V2} or (survey.was_ported_from_v0 and not survey.imports_compat):
            return frozenset({V2})
        if self._is_told:
            return self.versions
        return (own & self.versions) or own or ANY_VERSION - {V2}

    def _is_old_graph(self, survey: Survey) -> bool:
        is_old = V2 not in self._versions_of(survey)
        return is_old and (survey.uses_graph or survey.keras.is_standalone)

    def _is_native(self, survey: Survey) -> bool:
        versions = self._versions_of(survey)
        is_modern = versions == {V2} or (V2 in versions and self._options.target != "compat")
        return not self.uses_graph or is_modern

    def _choose_keras(self, surveys: list[Survey]) -> str | None:
        """Return why the project needs Keras 2, or None if Keras 3 will do."""
        if self._options.keras != "auto":
            return "--keras 2" if self._options.keras == "2" else None
        surveys = [survey for survey in surveys if not survey.selects_keras or survey.sets_mode]
        for survey in surveys:
            is_old = V2 not in self._versions_of(survey) or not self._is_native(survey)
            if survey.needs_legacy_keras and (is_old or not survey.keras.needs_keras3):
                return "tf.layers, an RNN cell or an Estimator"
            if survey.keras.is_used and is_old:
                return "Keras code of TensorFlow 1's time"
        uses = [survey.keras for survey in surveys]
        if not self._habits.uses_keras or any(use.needs_keras3 for use in uses):
            return None
        if any(use.has_old_optimizer for use in uses) and any(use.has_subclass for use in uses):
            return "a subclass written for Keras 2"
        # Much that Keras 3 refuses, or leaves untrained in silence, does not show in the text.
        is_dated = self._dating and self._dating.keras < KERAS_3
        by_date = self._dating.words if self._dating and is_dated else None
        is_ported = any(survey.selects_keras for survey in self.surveys.values())
        signs = (sign.text for use in uses for sign in use.signs)
        return next(signs, None if is_ported else by_date)

    def _follows_project(self, survey: Survey) -> bool:
        """Tell whether a file may go to Keras 2 for the sake of the others."""
        if self._options.keras == "2" or V2 not in self._versions_of(survey):
            return True
        has_own_need = survey.needs_legacy_keras or bool(survey.keras.signs)
        # Where the files disagree, old and new programs lie side by side.
        may_be_new = not self.versions and self._dating and self._dating.keras >= KERAS_3
        is_of_one_time = not self._has_keras3_code and not may_be_new
        return not survey.keras.needs_keras3 and (is_of_one_time or has_own_need)

    def _python_of(self, source: Source) -> int | None:
        if source.python or self._options.python != "auto":
            return source.python or int(self._options.python)
        return next(iter(self._dialects)) if len(self._dialects) == 1 else None

    def _siblings_of(self, path: PurePath, python: int | None, versions: Versions) -> set[str]:
        names = self._siblings.get(path, set())
        if python == 3 or self._modules.sources[path].has_absolute_import:
            return set()
        if python == 2:
            return names
        return set() if V2 in versions else names - sys.stdlib_module_names - {"numpy", "scipy"}

    def _helper_import(self, path: PurePath) -> HelperImport | None:
        home, survey = self._helper_home, self.surveys[path]
        if home is None or path.suffix.lower() == ".ipynb":
            return None
        # The module has one TensorFlow and one Keras, which a newer program may not share.
        has_other_keras = self.keras2_reason and not self._follows_project(survey)
        if has_other_keras or self._is_native(survey) == self.uses_graph:
            return None
        if path.parent == home.parent and home.with_name("__init__.py") not in self.surveys:
            return HelperImport(home.stem, None)
        return HelperImport(home.stem, PurePath(os.path.relpath(home.parent, path.parent)).parts)

    @property
    def uses_keras(self) -> bool:
        return self._habits.uses_keras

    def libraries(self, paths: Iterable[PurePath]) -> set[str]:
        """Return the top modules that these files import from outside the project."""
        return {name for path in paths for name in self._modules.libraries(path)}

    def evidence_of(self, paths: Collection[PurePath]) -> tuple[Versions, int | None]:
        """Return the TensorFlows and the Python that these files can have run on together."""
        clues = [clue for path in paths for clue in self.surveys[path].clues.values()]
        dialects = {self.sources[path].python for path in paths} - {None}
        return common_versions(clues), dialects.pop() if len(dialects) == 1 else None

    def pins(self) -> list[str]:
        """Return the limits under which the other libraries run an old project as it is."""
        if V2 in self.versions and not self.keras2_reason and 2 not in self._dialects:
            return []
        rows = table("packages")["rewrite_pins"]
        return sorted(rows[name] for name in rows.keys() & self.libraries(self.sources))

    def files_reached_from(self, starts: Iterable[PurePath]) -> set[PurePath]:
        return reached_from(starts, self._imports)

    def files_that_run(self) -> set[PurePath]:
        """Return the entry points and all that they import; every file if there is none."""
        starts = entry_points(self.surveys, self._imports)
        return reached_from(starts, self._imports) if starts else set(self.surveys)

    def plan(self, path: PurePath) -> Plan:
        survey, python = self.surveys[path], self._python_of(self._modules.sources[path])
        versions, is_native = self._versions_of(survey), self._is_native(survey)
        if self._options.target == "compat" and versions != {V2}:
            versions -= {V2}
        if survey.imports_compat and V0 in versions and not survey.declared_version:
            # Nothing older than 1.13 has compat.v1: this file was ported already.
            versions = frozenset({V1})
        is_unswitched = survey.imports_compat and survey.feeds_default_graph and not self._sets_mode
        has_scripts = path.parent in self._script_folders
        may_be_implicit = python == 2 or (python is None and V2 not in versions)
        return Plan(
            versions=versions,
            is_native=is_native,
            keras2_reason=self.keras2_reason if self._follows_project(survey) else None,
            has_early_optimizers=self._dating.keras < (2, 11)
            if self._dating
            else self._options.keras == "auto",
            keras_release=self._dating.keras if self._dating and self._dating.is_firm else None,
            named_keras=self._dating.standalone if self._dating else None,
            is_before_tensorflow_2_2=bool(self._dating and self._dating.is_before_tensorflow_2_2),
            disables_v2=not survey.sets_mode
            and path not in self._eager_files
            and (not is_native or (is_unswitched and versions != {V2})),
            is_python2=python == 2,
            may_be_python2=python is None and V2 not in versions and not survey.imports_compat,
            habits=self._habits,
            answers=dict(self._modules.answers[path]),
            own_packages=self._own_packages,
            shared_names=frozenset(self._modules.shared_names[path]),
            siblings=frozenset(() if has_scripts else self._siblings_of(path, python, versions)),
            extends_path=has_scripts and path.stem == "__init__" and may_be_implicit,
            helper_import=self._helper_import(path),
            guesses_keras=not (self._dating or self._is_told or self._has_keras3_code)
            and self._options.keras == "auto"
            and not survey.declared_version,
            libraries=self._facts.libraries if self._facts else None,
            divisions=self._facts.divisions.get(str(path), ()) if self._facts else (),
        )
