"""Look-ups in the tables: what each TensorFlow had, and where an old name is today.

Names are canonical: ``tf.nn.relu``, however the program imported it.
"""

import difflib
import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

V0, V1, V2 = "0.12", "1.15", "2"
Versions = frozenset[str]
ANY_VERSION: Versions = frozenset({V0, V1, V2})
OLD_VERSIONS: Versions = frozenset({V0, V1})
COMPAT = "tf.compat.v1"
FRAMEWORKS = {"tensorflow": "tf", "tensorflow_addons": "tfa", "keras": "keras"}
PRIVATE = ("tf.python", "tf.core")


@cache
def table(name: str) -> dict[str, Any]:
    return json.loads((Path(__file__).parent / "tables" / f"{name}.json").read_bytes())


class Signature(NamedTuple):
    positional: tuple[str, ...]
    defaults: dict[str, str | None]  # every named parameter; None when it is required
    takes_any_keyword: bool


def is_within(name: str, *modules: str) -> bool:
    for module in modules:
        if name.startswith(module) and name[len(module) : len(module) + 1] in ("", "."):
            return True
    return False


def prefixes(name: str) -> Iterator[str]:
    """Yield ``a.b.c``, ``a.b``, ``a``."""
    while name:
        yield name
        name = name.rpartition(".")[0]


def imported_name(module: str) -> str | None:
    """Return the canonical name of an import path within TensorFlow, Keras or Addons."""
    package, dot, rest = module.partition(".")
    return FRAMEWORKS[package] + dot + rest if package in FRAMEWORKS else None


def is_framework(name: str) -> bool:
    return name.partition(".")[0] in FRAMEWORKS.values()


def without_compat(name: str) -> str:
    while is_within(name, COMPAT):
        name = "tf" + name.removeprefix(COMPAT)
    return name


def kind(name: str, version: str) -> str | None:
    return table("api")[version].get(name)


@cache
def signature(name: str, version: str) -> Signature | None:
    text = kind(name, version)
    if text is None or not text.startswith("("):
        return None
    positional, defaults, is_keyword_only = [], {}, False
    for parameter in filter(None, text[1:-1].split(";")):
        parameter, has_default, default = parameter.partition("=")
        is_keyword_only |= parameter.startswith("*")
        if not parameter.startswith("*"):
            defaults[parameter] = default if has_default else None
            if not is_keyword_only:
                positional.append(parameter)
    return Signature(tuple(positional), defaults, "**" in text)


@cache
def public_name(name: str) -> str:
    """Return the public name that a private or moved one stood for in its own time."""
    public, moved = table("api")["public"], table("renames")["modules"]
    for prefix in prefixes(name):
        if prefix in public:
            return public[prefix] + name.removeprefix(prefix)
        if prefix in moved:
            return public_name(moved[prefix] + name.removeprefix(prefix))
    module, _, last = name.rpartition("._")
    # Until 1.7, the generated modules hid the operations that had a wrapper.
    if module.startswith("tf.python.ops.gen_") and private_module(f"{module}.{last}"):
        return f"{module}.{last}"
    is_dumped = name in table("renames")["functions"] or name in table("api")["slim"]
    if is_within(name, "tf.python", "tf.contrib") and not is_dumped:
        successors = table("private")["successors"]
        if prefix := next((prefix for prefix in prefixes(name) if prefix in successors), ""):
            return public_name(successors[prefix] + name.removeprefix(prefix))
    return name


def private_module(name: str) -> str | None:
    """Return the private module of today's TensorFlow that holds a name, if one does."""
    members = table("private")["members"]
    module = next((prefix for prefix in prefixes(name) if prefix in members), None)
    if module is None or module == name:
        return module
    member = name.removeprefix(module + ".").partition(".")[0]
    return module if {member, "*"} & set(members[module].split()) or "__" in member else None


@cache
def symbol_of(name: str) -> str:
    """Cut a name after its first part that is not a module: ``tf.Session.run`` is a Session."""
    functions = table("renames")["functions"]
    if name in functions or is_within(name, *PRIVATE):
        return name
    for prefix in reversed(list(prefixes(name))):
        if functions.get(prefix, "").startswith("inline."):
            return prefix
        kinds = {kind(prefix, version) for version in ANY_VERSION} - {None}
        if kinds and "module" not in kinds:
            return prefix
    return name


@cache
def _listed_modules(version: str) -> frozenset[str]:
    return frozenset(name.rpartition(".")[0] for name in table("api")[version])


def may_have_had(name: str, version: str) -> bool:
    """Tell whether a dump lists a name, or lists its module without the members."""
    module = name.rpartition(".")[0]
    is_closed = kind(module, version) == "module" and module not in _listed_modules(version)
    return is_closed or kind(name, version) is not None


def exists_today(name: str) -> bool:
    """Tell whether a name resolves, as far down as the dump lists members."""
    name = name.partition(".__")[0]
    if is_within(name, *PRIVATE):
        return private_module(name) is not None
    if is_within(name, "tf.compiler", "tf.dtensor.python", "tf.lite.python"):
        return True  # These can be imported, and no dump lists their members.
    known = next((prefix for prefix in prefixes(name) if kind(prefix, V2)), None)
    if known is None:
        return False
    return known == name or known not in _listed_modules(V2) or kind(known, V2) != "module"


def is_lost(old: str, successor: str) -> bool:
    """Tell whether the dumps reach this deep, and today's has no such name."""
    was_listed = any(kind(old, version) for version in OLD_VERSIONS)
    return (
        was_listed
        and is_within(successor, "tf")
        and not is_within(successor, *PRIVATE)
        and not kind(successor, V2)
    )


@cache
def destination(name: str, native: bool) -> str | None:
    """Return today's name for a public old one, or None if it has no successor."""
    renames, generated = table("renames"), table("api")
    name = renames["functions"].get(name, name)
    if not is_within(name, "tf"):
        return name
    if name in generated["slim"]:
        return generated["slim"][name]
    if is_within(name, "tf.contrib"):
        module, _, last = name.rpartition(".")
        successor = destination(module, native) if module != "tf" else None
        return f"{successor}.{last}" if successor and exists_today(f"{successor}.{last}") else None
    if is_within(name, "tf.python.estimator"):
        return name.replace("tf.python.estimator", "inline.PrivateEstimator")
    if is_within(name, "tf.python", "tf.core", "tf.compat.v2"):
        return name if exists_today(name) else None
    if native and (found := renames["native"].get(name) or generated["native"].get(name)):
        return found
    is_shared = is_within(name, "tf.keras", "tf.raw_ops", "tf.estimator") or ".__" in name
    if native and (name == "tf" or (is_shared and exists_today(name))):
        return name
    name = renames["current"].get(name) or generated["current"].get(name, name)
    on_compat = COMPAT + name.removeprefix("tf")
    if exists_today(on_compat) and not is_lost(name, on_compat):
        return on_compat
    return name if exists_today(name) else None


def old_signature(name: str, version: str) -> Signature | None:
    """Return the signature in ``version``, else in the nearest version that had the name."""
    if version == V2:
        return signature(name, V2)
    renamed = table("renames")["functions"].get(name, name)
    versions = (version, V1 if version == V0 else V0)
    found = (signature(spelling, each) for spelling in (name, renamed) for each in versions)
    return next(filter(None, found), None)


def package_of(name: str) -> str | None:
    """Return what to install, beside TensorFlow, for a canonical name or an import path."""
    packages = table("renames")["packages"]
    return next((packages[prefix] for prefix in prefixes(name) if prefix in packages), None)


def was_module(name: str) -> bool:
    holds_a_row = any(row.startswith(name + ".") for row in table("renames")["functions"])
    return holds_a_row or any(kind(name, version) == "module" for version in OLD_VERSIONS)


def nearest(word: str, candidates: list[str]) -> str | None:
    return next(iter(difflib.get_close_matches(word, candidates, n=1)), None)


def advice(name: str) -> str:
    """Say what to do about a name that has no successor."""
    rows = table("advice")
    topic = next((prefix for prefix in prefixes(name) if prefix in rows), "")
    if topic in ("tf", "tf.nn") and not any(kind(name, version) for version in ANY_VERSION):
        module = name.rpartition(".")[0]
        known = {*table("api")[V0], *table("api")[V1]}
        siblings = sorted(other for other in known if other.rpartition(".")[0] == module)
        guess = nearest(name, siblings)
        return f"It is in neither 0.12 nor 1.15{f'; did you mean {guess}?' if guess else '.'}"
    return rows[topic]
