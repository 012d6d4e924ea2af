"""What a project says, in its lists of requirements and its README, of the packages it needs."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from packaging.utils import canonicalize_name
from packaging.version import Version

from ..analysis.pins import OR_LATER
from ..catalog import api
from .index import Python

_OPENCV = r"opencv(?:[-_]contrib)?(?:[-_]python)?(?:[-_]headless)?"
_ALIASES = {
    "opencv-python": _OPENCV,
    "opencv-python-headless": _OPENCV,
    "tensorflow": r"tensorflow(?:[-_][gc]pu)?",
}
_RELEASE = r"""[- \t(:*`"']*(?:= *["'])?([=~>^]*|version)[ \t]*v?(\d+(?:\.\d+)+)"""
_OPENS_A_RANGE = re.compile(OR_LATER.pattern + r"|[ ,(*`]*<=")


class Pin(NamedTuple):
    version: Version
    is_exact: bool  # and not a lower bound
    is_listed: bool  # in a list of requirements, and not in prose


def _pattern(name: str) -> str:
    own = "[-_.]?".join(map(re.escape, name.split("-")))
    return rf"(?<![\w/.-]){_ALIASES.get(name, own)}"


class Declarations:
    def __init__(self, texts: Mapping[str, str]) -> None:
        is_prose = re.compile(r"(?i)readme|licen[cs]e").match
        self._prose = "\n".join(text for name, text in texts.items() if is_prose(name))
        lists = "\n".join(text for name, text in sorted(texts.items()) if not is_prose(name))
        self._lists = re.sub(r"(?m)#.*", "", lists)

    def without_releases_in_prose(self) -> "Declarations":
        """A README often names releases that the code has left behind."""
        return Declarations(
            {"requirements.txt": self._lists, "README": re.sub(r"\d+\.\d", "", self._prose)}
        )

    def pins(self, name: str) -> Iterator[Pin]:
        for text in (self._lists, self._prose):
            for found in re.finditer(_pattern(name) + _RELEASE, text, re.IGNORECASE):
                is_bound = ">" in found[1] or _OPENS_A_RANGE.match(text, found.end())
                yield Pin(Version(found[2]), not is_bound, text is self._lists)

    def release_of(self, name: str) -> Version | None:
        return next((pin.version for pin in self.pins(name) if pin.is_exact), None)

    def pythons(self) -> set[Python]:
        return {(pin.version.major, pin.version.minor) for pin in self.pins("python")}

    def package_of(self, module: str) -> str | None:
        """A bare import may mean a file that is missing, and a stranger's package of its name."""
        if known := api.table("packages")["by_module"].get(module):
            return known
        for name in (module, f"python-{module}", f"py{module}"):
            pattern = _pattern(name := canonicalize_name(name)) + r"(?![\w./-])"
            listed = re.search(rf"""(?im)(^[ \t-]*|["']){pattern}""", self._lists)
            if listed or re.search(rf"(?i)pip3? install\b.* {pattern}", self._prose):
                return name
        return None
