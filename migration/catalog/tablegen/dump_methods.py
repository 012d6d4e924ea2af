"""Compare the private methods of classes that programs subclass, in 1.15 and today.

Usage: old/bin/python dump_methods.py > old.json
       TF_USE_LEGACY_KERAS=1 python dump_methods.py old.json

The second run writes ``tables/methods.json``. For each class it lists the methods that changed:
the parameters that were added at the end, or null if an override can no longer be made to fit.
"""

from __future__ import annotations

import inspect
import json
import operator
import sys
from pathlib import Path

import tensorflow.compat.v1 as tf

MODULES = ("layers", "nn.rnn_cell", "train", "keras.layers", "keras.models", "keras.callbacks")
TABLE = Path(__file__).parent.parent / "tables" / "methods.json"


def parameters(function: object) -> list[str]:
    found = inspect.signature(function).parameters.values()  # type: ignore[arg-type]
    return [str(parameter.replace(annotation=parameter.empty)) for parameter in found]


def dump() -> dict[str, dict[str, list[str]]]:
    classes = {}
    for path in MODULES:
        module = operator.attrgetter(path)(tf)
        for name in dir(module):
            if inspect.isclass(getattr(module, name)):
                methods = inspect.getmembers(getattr(module, name), inspect.isfunction)
                classes[f"tf.{path}.{name}"] = {
                    method: parameters(function)
                    for method, function in methods
                    if method.startswith("_") and not method.startswith("__")
                }
    return classes


def names_of(listed: list[str]) -> list[str]:
    return [parameter.partition("=")[0] for parameter in listed]


def changes(old: dict[str, list[str]], new: dict[str, list[str]]) -> dict[str, str | None]:
    found: dict[str, str | None] = {}
    for method, was in old.items():
        now = new.get(method)
        if now is None or names_of(now[: len(was)]) != names_of(was):
            found[method] = None
        elif len(now) > len(was):
            added = now[len(was) :]
            found[method] = ", ".join(added) if all("=" in each for each in added) else None
    return found


def write_table(old: dict[str, dict[str, list[str]]]) -> None:
    today = dump()
    table = {name: changes(old[name], today[name]) for name in old if name in today}
    # What every layer inherits stands once.
    base = table["tf.keras.layers.Layer"]
    for name, methods in table.items():
        if methods is not base:
            table[name] = {m: added for m, added in methods.items() if base.get(m, 0) != added}
    rows = {name: methods for name, methods in table.items() if methods}
    TABLE.write_text(json.dumps(rows, indent=0, sort_keys=True) + "\n", encoding="utf-8")


if __name__ == "__main__":
    if sys.argv[1:]:
        write_table(json.loads(Path(sys.argv[1]).read_bytes()))
    else:
        print(json.dumps(dump()))
