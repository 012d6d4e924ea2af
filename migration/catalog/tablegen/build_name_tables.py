"""Derive the tables of names from the dumps of dump_names.py.

Usage: python build_name_tables.py FOLDER [private|keras|libraries|companions ...]

Run it with today's packages. FOLDER holds SUBJECT-VERSION.json for each dump that the tables read:

- private: tensorflow-0.12, -1.15 and -today;
- keras: keras-2, -2-in-v1, -3 and -3-in-tf;
- libraries: stdlib-2.7, -3.6, -3.7, -3.11, -3.12 and -3.13, and numpy-0.12, -1.15 and -today;
- companions: companions-2018 (scikit-learn 0.19, pandas 0.23), -2019 (0.22, 0.25) and -today.
"""

import json
import pkgutil
import re
import sys
import warnings
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

TABLES = Path(__file__).parents[1] / "tables"


class Entry(NamedTuple):
    identity: int
    origin: str | None
    parameters: list[str] | None
    positional: int | None = None


Dump = dict[str, Entry]


def canonical(name: str) -> str:
    return re.sub(r"^numpy\b", "np", re.sub(r"^tensorflow(_core)?\b", "tf", name))


def load(path: Path) -> Dump:
    return {canonical(name): Entry(*row) for name, row in json.loads(path.read_bytes()).items()}


def resolves(name: str) -> bool:
    """Ask the package itself, which may serve a name that ``dir`` does not list."""
    try:
        pkgutil.resolve_name(re.sub(r"^np\b", "numpy", name))
    except (AttributeError, ImportError):
        return False
    return True


def lost_keywords(old: Dump, today: Dump) -> dict[str, list[str]]:
    found = {}
    for name, entry in old.items():
        now = today[name].parameters if name in today else None
        is_closed = now and "**" not in now and "._" not in name
        if is_closed and (lost := sorted({*(entry.parameters or ())} - {*(now or ()), "**"})):
            found[name] = lost
    return found


def libraries(dumps: dict[str, Dump]) -> dict[str, object]:
    """Map each lost name to the first Python 3 without it; 0 where no supported one has it."""
    old: Dump = {}
    for subject in ("stdlib-2.7", "stdlib-3.6", "stdlib-3.7", "numpy-0.12", "numpy-1.15"):
        old |= dumps[subject]
    lost = {name: 0 for name in old if "._" not in name and not resolves(name)}
    for minor in (13, 12):
        gone = dumps["stdlib-3.11"].keys() - dumps[f"stdlib-3.{minor}"].keys()
        # Setuptools supplies distutils, and ast serves its old classes without listing them.
        kept = re.compile(r"distutils|ast\.|.*\._")
        lost |= {name: minor for name in gone if name in old and not kept.match(name)}
    outermost = {name: since for name, since in lost.items() if name.rpartition(".")[0] not in lost}
    today = dumps["stdlib-3.11"] | dumps["numpy-today"]
    return {"lost": outermost, "keywords": lost_keywords(old, today)}


def companions(dumps: dict[str, Dump]) -> dict[str, object]:
    """Tell what the packages around NumPy have lost, moved, or made keyword-only."""
    years, today = (dumps["companions-2018"], dumps["companions-2019"]), dumps["companions-today"]
    moved, old = {}, {}
    for dump in years:
        homes, listed = defaultdict(list), {name.rpartition(".")[0] for name in dump}
        for name in dump.keys() & today.keys():
            homes[dump[name].identity].append(name)
        for name, entry in dump.items():
            package, last = name.partition(".")[0], name.rpartition(".")[2]
            is_own = (entry.origin or package).startswith(package) or package == "scipy"
            is_import = entry.origin == "module" and name not in listed
            is_own |= entry.origin == "module"
            if "._" in name or not is_own or is_import or package == "np":
                continue
            old[name] = entry
            same = [home for home in homes[entry.identity] if home.endswith("." + last)]
            same = [home for home in same if home.startswith((package, "np."))]
            if same and not resolves(name):
                moved[name] = min(same, key=lambda home: (home.count("."), home))
    old = {name: entry for name, entry in old.items() if not name.startswith("scipy")}
    lost = {name for name in old if not resolves(name)}
    keyword_only = {}
    for name in old.keys() & today.keys():
        was, now = old[name], today[name]
        if was.positional and now.positional is not None and now.positional < was.positional:
            names = (was.parameters or [])[: was.positional]
            keyword_only[name] = " ".join(["-"] * now.positional + names[now.positional :])
    return {
        "lost": {name: 0 for name in lost if name.rpartition(".")[0] not in lost},
        "keywords": lost_keywords(old, today),
        "keyword_only": keyword_only,
        "moved": moved,
    }


def keras(dumps: dict[str, Dump]) -> dict[str, object]:
    def encode(dump: Dump) -> dict[str, str]:
        return {
            name: "module" if entry.origin == "module" else " ".join(entry.parameters or ["?"])
            for name, entry in dump.items()
            if "._" not in name
        }

    tables = {version: encode(dumps[f"keras-{version}"]) for version in ("2", "3")}
    for version, variant in (("2", "2-in-v1"), ("3", "3-in-tf")):
        rows = encode(dumps[f"keras-{variant}"]).items()
        tables[variant] = {name: row for name, row in rows if name not in tables[version]}
    return dict(tables)


def successors(old: Dump, today: Dump) -> dict[str, str]:
    """Map lost private and contrib names to a public name of their time, or to today's home."""
    aliases, homes = defaultdict(list), defaultdict(set)
    for name, entry in old.items():
        if entry.origin not in (None, "module") and not name.startswith(
            ("tf.python.", "tf.pywrap")
        ):
            aliases[entry.identity].append(name)
    for name, entry in today.items():
        if entry.origin and canonical(entry.origin) == name:
            homes[name.rpartition(".")[2]].add(name)
    found = {}
    for name, entry in old.items():
        is_own = (entry.origin or "").startswith("tensorflow")
        if name in today or not is_own or not name.startswith(("tf.python.", "tf.contrib.")):
            continue
        last, origin = name.rpartition(".")[2], canonical(entry.origin or "")
        nearest = min(
            aliases[entry.identity] or [name],
            key=lambda alias: (
                ".contrib." in alias,
                alias.count("."),
                not alias.endswith(last),
                alias,
            ),
        )
        if nearest != name and (".contrib." not in nearest or nearest.count(".") < name.count(".")):
            found[name] = nearest
        elif origin.startswith("tf.python.") and ".keras." not in origin:
            if origin in today:
                found[name] = origin
            elif len(homes[last]) == 1 and not last.startswith("_"):
                found[name] = min(homes[last])
    return found


def private(dumps: dict[str, Dump]) -> dict[str, object]:
    today = dumps["tensorflow-today"]
    members: dict[str, list[str]] = defaultdict(list)
    for name in sorted(today):
        module, _, last = name.rpartition(".")
        if module.startswith(("tf.python", "tf.core")) and not last.endswith("_eager_fallback"):
            members[module].append(last)
    # A module that importing TensorFlow does not load was listed from its folder, without members.
    unlisted = {module for module in members if today.get(module, Entry(-1, "", None)).identity < 0}
    used = re.compile(r"tf\.(contrib\.\w+\.\w+$|contrib\.(rnn|layers|framework|slim|tpu|lookup)\.)")
    used_privately = re.compile(
        r"tf\.python\.(client|data|estimator|framework|layers|lib|ops|platform|summary|training|util"
        r"|saved_model|tpu|eager)\."
    )
    moved = successors(dumps["tensorflow-0.12"], today) | successors(
        dumps["tensorflow-1.15"], today
    )
    return {
        "members": {m: " ".join(names + ["*"] * (m in unlisted)) for m, names in members.items()},
        "successors": {k: v for k, v in moved.items() if used.match(k) or used_privately.match(k)},
    }


def main(folder: Path, wanted: list[str]) -> None:
    warnings.simplefilter("ignore")
    dumps = {path.stem: load(path) for path in folder.glob("*.json")}
    for build in (private, keras, libraries, companions):
        if not wanted or build.__name__ in wanted:
            text = json.dumps(build(dumps), indent=0, sort_keys=True)
            (TABLES / f"{build.__name__}.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
