"""The tool's layers, and the list of its rules."""

import ast
import importlib
import pkgutil
from pathlib import Path

from tf_optzoo_migration import rules
from tf_optzoo_migration.rewrite.rule import CallRule, NodeRule
from tf_optzoo_migration.rules import RULES

ROOT = Path(__file__).parents[2] / "migration"
LAYERS = (
    "cli porting verify command pipeline rules rewrite planning analysis source catalog results"
)


def test_imports_point_down():
    layers, upward = LAYERS.split(), []
    for path in ROOT.rglob("*.py"):
        parts = path.relative_to(ROOT).with_suffix("").parts
        imports = [
            n for n in ast.walk(ast.parse(path.read_bytes())) if isinstance(n, ast.ImportFrom)
        ]
        for node in imports if parts[0][0] != "_" else ():
            if node.level == len(parts):
                layer = (node.module or node.names[0].name).partition(".")[0]
                upward += [(path.name, layer)] * (layers.index(layer) < layers.index(parts[0]))
    assert upward == []


def test_every_rule_is_listed_once():
    names = (each.name for each in pkgutil.walk_packages(rules.__path__, f"{rules.__name__}."))
    values = [value for name in names for value in vars(importlib.import_module(name)).values()]
    defined = [value for value in values if isinstance(value, CallRule | NodeRule)]
    assert sorted(RULES, key=id) == sorted(defined, key=id)
