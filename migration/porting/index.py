"""Which releases of a package there are, when they came out, and which Pythons they serve."""

import os
from dataclasses import dataclass, field
from datetime import date
from functools import cache

import pypi_simple
import requests
from packaging import tags
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion, Version

Python = tuple[int, int]


class SetupError(Exception):
    """An environment cannot be had. The message says why."""


def dotted(python: Python) -> str:
    return "{}.{}".format(*python)


@cache
def _tags(python: Python) -> frozenset[tags.Tag]:
    name = "cp{}{}".format(*python)
    abis = [name + suffix for suffix in ("", "m", "mu")]
    return frozenset([*tags.cpython_tags(python, abis), *tags.compatible_tags(python, name)])


@dataclass
class Release:
    version: Version
    day: date = date.max
    wheels: set[tags.Tag] = field(default_factory=set)
    pythons: SpecifierSet = field(default_factory=SpecifierSet)

    def has_wheel(self, python: Python) -> bool:
        return self.allows(python) and not self.wheels.isdisjoint(_tags(python))

    def allows(self, python: Python) -> bool:
        return f"{dotted(python)}.15" in self.pythons


@cache
def releases(name: str) -> list[Release]:
    """Return the final releases, oldest first."""
    endpoint = os.environ.get("PIP_INDEX_URL", pypi_simple.PYPI_SIMPLE_ENDPOINT)
    try:
        with pypi_simple.PyPISimple(endpoint) as index:
            files = index.get_project_page(name, timeout=60).packages
    except (pypi_simple.NoSuchProjectError, requests.RequestException) as error:
        raise SetupError(f"the releases of {name} cannot be listed: {error}") from error
    found: dict[Version, Release] = {}
    for file in (file for file in files if not file.is_yanked):
        try:
            version, pythons = Version(file.version or ""), SpecifierSet(file.requires_python or "")
            wheels = parse_wheel_filename(file.filename)[3] if file.package_type == "wheel" else ()
        except (InvalidVersion, InvalidSpecifier, InvalidWheelFilename):
            continue
        release = found.setdefault(version, Release(version, pythons=pythons))
        release.wheels.update(wheels)
        release.day = min(release.day, file.upload_time.date() if file.upload_time else date.max)
    return [found[version] for version in sorted(found) if not version.is_prerelease]


def nearest(name: str, python: Python, limit: Version | date, floor: str = "0") -> Version | None:
    """Return the last release up to a limit that needs no compiler, or else the first after it."""
    known = [release for release in releases(name) if release.version >= Version(floor)]
    is_pure = all(tag.platform == "any" for release in known for tag in release.wheels)
    usable = [r for r in known if r.has_wheel(python) or (is_pure and r.allows(python))]
    within = [
        r for r in usable if (r.day <= limit if isinstance(limit, date) else r.version <= limit)
    ]
    return next((release.version for release in (*within[-1:], *usable)), None)
