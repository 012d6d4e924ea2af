"""The environments in which a project is likely to have run, the likeliest first."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

from packaging.version import Version

from ..catalog.api import V0, V1, V2, Versions
from . import index
from .declarations import Declarations
from .environments import Setup
from .index import Python, Release, SetupError

_YEAR = timedelta(365)
_PYTHONS = {(3, 6): 2017, (3, 7): 2019} | {(3, n): 2013 + n for n in range(8, 13)}  # in use since
_FAMILIES = (V0, V1, V2)
_LAST_WITH_KERAS_2 = date(2024, 3, 1)
# What each TensorFlow before a release needs, and does not declare.
_LIMITS = (
    ("2.2", "gast==0.2.2"),
    ("2.4", "numpy<1.19"),
    ("2.5", "h5py<3"),
    ("2.12", "numpy<1.24"),
    ("2.12", "protobuf<3.21"),
    ("2.18", "numpy<2"),
)
_LAST_KERAS = (("1.14", "2.2.4"), ("2.2", "2.3.1"), ("2.6", "2.4.3"))
# TensorFlow brings these along, in the releases that it needs.
OF_THE_FRAMEWORK = {"absl-py", "h5py", "protobuf", "six", "tensorboard", "tensorflow", "typing"}
# Each needs these for what programs use, and does not declare them.
_COMPANIONS = {"keras": ("pillow",), "scipy": ("pillow",), "matplotlib": ("pillow",)}


@dataclass(frozen=True)
class Clues:
    declarations: Declarations
    changes: Sequence[date]  # of the code, the newest first
    versions: Versions  # of TensorFlow, that its text allows
    python: int | None
    packages: frozenset[str]  # that it imports


def _days(clues: Clues) -> list[date]:
    """Return the days on which the project may last have run, the likeliest first."""
    pins = {name: clues.declarations.release_of(name) for name in clues.packages}
    pinned = [
        r.day for name, pin in pins.items() if pin for r in index.releases(name) if r.version == pin
    ]
    changes = clues.changes or [_LAST_WITH_KERAS_2]
    # A late commit may be a small mend that was never run. One pin alone may be a stray.
    days = [changes[0], changes[len(changes) // 2], changes[-1]]
    return [min(max(pinned) + _YEAR / 4, days[0]), *days] if len(pinned) > 1 else days


def _tensorflows(clues: Clues) -> Iterator[Release]:
    known = [r for r in index.releases("tensorflow") if any(map(r.has_wheel, _PYTHONS))]
    allowed = [r for r in known if _FAMILIES[r.version.major] in clues.versions]
    allowed = allowed if clues.versions else known

    def last_patch(version: Version) -> Iterator[Release]:
        wanted = max(version.release[:2], (0, 12))
        return (r for r in reversed(known) if r.version.release[:2] == wanted)

    def by_day(day: date, choices: list[Release]) -> Iterator[Release]:
        earlier = [release for release in choices if release.day <= day] or choices[:1]
        return (next(last_patch(release.version)) for release in earlier[-1:])

    pins = list(clues.declarations.pins("tensorflow"))
    # The first of each source. A robot may have raised the listed one for a security fix.
    exact = [
        [pin for pin in pins if pin.is_exact and pin.is_listed == way] for way in (True, False)
    ]
    for pin in (each for found in exact for each in found[:1]):
        # In prose, "TensorFlow 2.0" stands for any release of 2.
        if pin.is_listed or pin.version.release != (2, 0):
            named = next(last_patch(pin.version), None)
            yield from [named] if named and (pin.is_listed or named in allowed) else ()
    if (keras := clues.declarations.release_of("keras")) and "keras" in clues.packages:
        days = (
            r.day for r in index.releases("keras") if r.version.release[:2] == keras.release[:2]
        )
        yield from by_day(max(days, default=date.max), allowed)
    for day in _days(clues):
        yield from by_day(day, allowed)
    if clues.versions != {V2}:
        yield from by_day(date.max, [release for release in known if release.version.major == 1])


def _pythons(clues: Clues, tensorflow: Release, day: date) -> list[Python]:
    named, usable = clues.declarations.pythons(), list(filter(tensorflow.has_wheel, _PYTHONS))
    in_use = [python for python in usable if _PYTHONS[python] <= day.year]
    three = max(named.intersection(usable), default=(in_use or usable[:1])[-1])
    if clues.python == 3 or not tensorflow.has_wheel((2, 7)):
        return [three] * (clues.python != 2)
    if clues.python == 2:
        return [(2, 7)]
    return [(2, 7), three] if named and max(named) < (3,) else [three, (2, 7)]


def _bound(name: str, python: Python, clues: Clues, tensorflow: Release, day: date) -> str:
    limit: Version | date = clues.declarations.release_of(name) or day
    if name == "numpy":  # A pin is often left behind when TensorFlow's is raised.
        limit = day
    elif name.startswith(("keras", "tensorflow-")) and isinstance(limit, date):
        limit = min(day, tensorflow.day + _YEAR / 3)
    release = index.nearest(name, python, limit)
    if name == "keras" and release:
        lasts = (last for before, last in _LAST_KERAS if tensorflow.version < Version(before))
        last = next(lasts, None)  # Later releases of TensorFlow choose their own.
        release = min(release, Version(last)) if last else None
    # With an upper bound pip can step back from a conflict, but it would also go back to a wheel.
    has_wheel = any(r.version == release and r.has_wheel(python) for r in index.releases(name))
    return f"{name}{'<=' if has_wheel else '=='}{release}" if release else name


def _setup(clues: Clues, tensorflow: Release, python: Python, more: Iterable[str]) -> Setup:
    version = tensorflow.version
    first = min(
        r.day for r in index.releases("tensorflow") if r.version.release[:2] == version.release[:2]
    )
    day = min(max(first, _days(clues)[0]), first + 2 * _YEAR)
    has_small = any(
        r.version == version and r.has_wheel(python) for r in index.releases("tensorflow-cpu")
    )
    limits = {
        text.partition("<")[0]: text
        for before, text in reversed(_LIMITS)
        if version < Version(before)
    }
    framework = (
        f"tensorflow{'-cpu' * has_small}=={version}",
        *sorted(({"h5py": "h5py"} | limits).values()),
        "six",
    )
    names = {*clues.packages, *more, "numpy"}
    names |= {other for name in names for other in _COMPANIONS.get(name, ())}
    if names & {"albumentations", "imgaug"}:  # They bring the other package of the module cv2.
        names = names - {"opencv-python-headless"} | {"opencv-python"}
    dated = Release(version, first)
    libraries = [
        _bound(name, python, clues, dated, day) for name in sorted(names - OF_THE_FRAMEWORK)
    ]
    return Setup(python, framework, tuple(libraries))


@dataclass(frozen=True)
class Guess:
    clues: Clues
    tensorflow: Release
    python: Python

    def setup(self, more: Iterable[str] = ()) -> Setup:
        return _setup(self.clues, self.tensorflow, self.python, more)


def guesses(clues: Clues) -> list[Guess]:
    releases = {release.version: release for release in _tensorflows(clues)}.values()
    doubting = replace(clues, declarations=clues.declarations.without_releases_in_prose())
    found = [
        Guess(doubting if number else clues, release, python)
        for number, release in enumerate(releases)
        for python in _pythons(clues, release, _days(clues)[0])
    ]
    if not found:
        raise SetupError(
            "no old TensorFlow has a wheel for this machine. Give --old-python, or a --recording "
            "from a machine that has one"
        )
    return found
