"""The names and keywords that Python, NumPy and the packages around it have removed."""

import sys
from functools import cache

from .api import prefixes, table

# These still exist, but a call of one may need a change.
_WATCHED = {"np.fromstring", "np.load", "pickle.load", "pickle.loads", "random.sample", "np.sum"}
_WATCHED |= {"pandas.get_dummies", "matplotlib.pyplot.hist"}
_WATCHED |= {"h5py.File", "np.save", "np.transpose", "np.shape"}
_WATCHED |= {"np.random.permutation", "np.random.choice"}
STACKERS = ("np.stack", "np.hstack", "np.vstack", "np.dstack", "np.column_stack")


@cache
def _rows(kind: str) -> dict:
    listed = table("renames")["undumped_libraries"][kind]
    return table("libraries")[kind] | table("companions")[kind] | listed


@cache
def _packages() -> frozenset[str]:
    return frozenset(name.partition(".")[0] for name in (*_rows("lost"), *_rows("keywords")))


def imported_name(module: str) -> str | None:
    """Return the canonical name of an import path within a library that has lost something."""
    package, dot, rest = module.partition(".")
    package = {"numpy": "np", "np": ""}.get(package, package)
    return package + dot + rest if package in _packages() else None


@cache
def is_lost(name: str) -> bool:
    """Tell whether the Python that runs the tool, or today's release of a package, lacks a name."""
    lost = _rows("lost")
    if name in table("packages")["kept_by_pins"]:
        return False
    return any(lost.get(prefix, 99) <= sys.version_info.minor for prefix in prefixes(name))


def lost_keywords(name: str) -> list[str]:
    return _rows("keywords").get(name, [])


def keyword_only(name: str) -> list[str]:
    """Return a function's old parameters in order, with "-" for each that is still positional."""
    return table("companions")["keyword_only"].get(name, "").split()


def needs_a_look(name: str) -> bool:
    is_watched = name in (*_WATCHED, *STACKERS)
    return is_watched or is_lost(name) or bool(lost_keywords(name) or keyword_only(name))


def successor(name: str) -> str | None:
    if not is_lost(name):
        return name
    for successors in (table("renames")["libraries"], table("companions")["moved"]):
        if prefix := next((prefix for prefix in prefixes(name) if prefix in successors), None):
            return successors[prefix] + name.removeprefix(prefix)
    return None
