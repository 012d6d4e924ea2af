"""The modules of a project, and which of them each import means."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import PurePath

from ..analysis.names import OWN, Names
from ..analysis.survey import Survey, survey
from ..catalog.api import prefixes
from ..source import python2
from ..source.text import Source

_IMPORT = re.compile(r"^[ \t]*(?:import +([\w., ]+)|from +(\w+)[\w.]* +import\b)", re.MULTILINE)


class Modules:
    """Surveys every file, answering its questions about the others."""

    def __init__(self, sources: Mapping[PurePath, Source]) -> None:
        self.sources = sources
        self._files: dict[PurePath, PurePath] = {}  # an import path, as folders, to its file
        for path in sources:
            if path.suffix.lower() == ".py":
                self._files[path.parent if path.stem == "__init__" else path.with_suffix("")] = path
        self._folders = {folder for path in self._files for folder in path.parents}
        self._exporters: dict[PurePath, Names] = {}
        self._found: dict[tuple[PurePath, str], PurePath | None] = {}
        # What each file was told, so that it can be read again away from the project.
        self.answers: dict[PurePath, dict[str, str]] = defaultdict(dict)
        self.shared_names: dict[PurePath, set[str]] = defaultdict(set)

    def survey(self, path: PurePath) -> Survey:
        code = self.sources[path].code
        tree = python2.parse(code)
        return survey(tree, code, Names(tree, partial(self._answer, path)))

    def find(self, importer: PurePath, module: str) -> PurePath | None:
        """Return the file of an import. Any folder above the importer may be on ``sys.path``."""
        key = importer.parent, module
        if key not in self._found:
            parts = module.lstrip(".").split(".")
            level = len(module) - len(module.lstrip("."))
            folders = importer.parents[level - 1 : level] if level else importer.parents
            found = (self._files.get(folder.joinpath(*parts)) for folder in folders)
            self._found[key] = next(filter(None, found), None)
        return self._found[key]

    def imported_by(self, importer: PurePath, survey: Survey) -> set[PurePath]:
        """Return the files of the project that one file's imports run, packages included."""
        found = set()
        for module in survey.foreign_imports:
            dots = module[: len(module) - len(module.lstrip("."))]
            found |= {self.find(importer, dots + part) for part in prefixes(module.lstrip("."))}
        return {path for path in found if path and path != importer}

    def libraries(self, importer: PurePath) -> set[str]:
        found = _IMPORT.findall(self.sources[importer].code)
        clauses = (clause for listed, single in found for clause in (listed or single).split(","))
        names = {re.split(r"\W", clause.strip())[0] for clause in clauses} - {""}
        return {name for name in names if self._look_up(importer, name) != OWN}

    def _answer(self, importer: PurePath, question: str) -> str | None:
        answer = self._look_up(importer, question)
        if answer is not None:
            self.answers[importer][question] = answer
        return answer

    def _look_up(self, importer: PurePath, question: str) -> str | None:
        module, dot, member = question.rpartition(".")
        if not dot:
            is_folder = any(folder / member in self._folders for folder in importer.parents)
            return OWN if is_folder or self.find(importer, member) not in (None, importer) else None
        path = self.find(importer, module if module.strip(".") else module + ".")
        if path is None or path == importer:
            return None
        if path not in self._exporters:
            tree = python2.parse(self.sources[path].code)
            self._exporters[path] = Names(tree, partial(self._answer, path))
        if answer := self._exporters[path].export(member):
            self.shared_names[path].add(member)
        return answer

    def siblings_imported(self, surveys: Mapping[PurePath, Survey]) -> dict[PurePath, set[str]]:
        """Find the imports that only Python 2 would look for in the importer's own package."""
        pending = [path for path in surveys if path.stem == "__init__"]
        for importer, found in surveys.items():
            for module in found.foreign_imports:
                path = self.find(importer, module) or self.find(importer, module.rpartition(".")[0])
                is_dotted = path and f"{path.parent.name}.{path.stem}" in module
                if path and (is_dotted or module.startswith(".")):
                    pending.append(path)
        siblings: dict[PurePath, set[str]] = {}
        while pending:
            path = pending.pop()
            if path in siblings or path.parent not in self._files:
                continue
            first_parts = {module.partition(".")[0] for module in surveys[path].foreign_imports}
            files = {name: self._files.get(path.parent / name) for name in first_parts if name}
            siblings[path] = {
                name
                for name, file in files.items()
                if file and file != path and self._can_serve(file, name, surveys[path])
            }
            pending += (self._files[path.parent / name] for name in siblings[path])
        return siblings

    def _can_serve(self, sibling: PurePath, name: str, importer: Survey) -> bool:
        """In utils/a.py, Python 3 means the package by ``utils``, and not utils/utils.py."""
        home = sibling.parent.parent if sibling.stem == "__init__" else sibling.parent
        if name not in home.parts or self.sources[sibling].python == 2:
            return True
        paths = (module.split(".") for module in importer.foreign_imports)
        return all(
            home / name / member in self._files
            or re.search(rf"(?m)^((def|class) +{member}\b|{member} *=)", self.sources[sibling].code)
            for first, member, *_ in (path for path in paths if path[1:])
            if first == name and member.isidentifier()
        )

    def folders_of_scripts(
        self, surveys: Mapping[PurePath, Survey], siblings: Mapping[PurePath, set[str]]
    ) -> set[PurePath]:
        """Find the packages whose modules also run outside them, where no import is relative."""
        found = set()
        for path, file_survey in surveys.items():
            if path in siblings:
                is_outside = bool(siblings[path]) and "__main__" in self.sources[path].code
            else:
                first_parts = (module.partition(".")[0] for module in file_survey.foreign_imports)
                imported = (self._files.get(path.parent / name) for name in first_parts if name)
                is_outside = any(siblings.get(file) for file in imported if file)
            if is_outside:
                found.add(path.parent)
        return found
