"""The tables against the dumps that they come from, and against the installed TensorFlow."""

import builtins
import json
import pkgutil
import re
import runpy

import pytest
from tf_optzoo_migration import migrate_source
from tf_optzoo_migration.catalog import api, libraries
from tf_optzoo_migration.rewrite.inlining import helpers

from ..running import ROOT, last_value, run_program


def old_names(version):
    return [name for name in api.table("api")[version] if name != "tf"]


def test_the_generated_table_is_current():
    script = runpy.run_path(str(ROOT / "migration/catalog/tablegen/build_tables.py"))
    assert json.loads(script["build"]()) == api.table("api")


@pytest.mark.slow
def test_every_destination_exists_in_the_installed_tensorflow():
    names = {*old_names("0.12"), *old_names("1.15"), *api.table("renames")["functions"]}
    symbols = {api.symbol_of(api.public_name(name)) for name in names}
    targets = {api.destination(name, native) for name in symbols for native in (True, False)}
    elsewhere = ("inline.", "tensorboard.")  # TensorFlow does not install TensorBoard.
    targets = sorted(name for name in targets - {None} if not name.startswith(elsewhere))
    assert len(targets) > 2000
    program = f"""# TF_USE_LEGACY_KERAS
import json, pkgutil, tensorflow as tf, tf_slim
from tf_optzoo_migration.runtime.tf1.estimators import _restore_estimators
_restore_estimators()
missing = []
for name in {targets}:
    try:
        is_private = name.startswith(("tf.python.", "tf.core")) or name == "tf.python"
        pkgutil.resolve_name("tensorflow" + name[2:]) if is_private else eval(name)
    except AttributeError:
        missing.append(name)
print(json.dumps(missing))
"""
    assert last_value(run_program(program)) == []


@pytest.mark.slow
@pytest.mark.parametrize("target", ["native", "compat"])
@pytest.mark.parametrize("version", ["0.12", "1.15"])
def test_every_old_name_resolves_or_is_reported(version, target):
    names = old_names(version)
    text = "import tensorflow as tf\n" + "".join(f"use({name})\n" for name in names)
    result = migrate_source(text, source_version=version, target=target)
    reported = {f.line - 2 for f in result.findings if f.code == "removed"}
    lines = result.text.splitlines()
    uses = [line for line in lines if line.startswith("use(")]
    preamble = "\n".join(line for line in lines if not line.startswith("use("))
    unreported = [use for index, use in enumerate(uses) if index not in reported]
    assert len(uses) == len(names)
    assert len(unreported) > len(names) / 2
    program = f"""{preamble}
import json
use, missing = id, []
for line in {unreported}:
    try:
        eval(line)
    except AttributeError:
        missing.append(line)
print(json.dumps(missing))
"""
    assert last_value(run_program(program)) == []


@pytest.mark.filterwarnings("ignore")
def test_the_libraries_tables_agree_with_what_is_installed():
    def exists(name):
        try:
            pkgutil.resolve_name(re.sub(r"^np\b", "numpy", name))
        except (AttributeError, ImportError):
            return hasattr(builtins, name.partition(".")[0])
        return True

    successors = api.table("renames")["libraries"]
    assert [name for name in successors if not libraries.is_lost(name) or exists(name)] == []
    assert [
        successor
        for successor in successors.values()
        if not exists(successor) and "inline" not in successor
    ] == []


def test_every_helper_that_a_table_names_exists():
    named = set(re.findall(r'"inline\.(\w+)', json.dumps(api.table("renames"))))
    assert len(named) > 50
    assert {f"_{name}" for name in named} <= helpers().keys()


def test_a_class_stays_a_class():
    renames = api.table("renames")
    rows = renames["functions"] | renames["addons"] | renames["only_0.12"]
    classes = [new for old, new in rows.items() if re.search(r"\._?[A-Z]\w+$", old)]
    names = ["_" + new.removeprefix("inline.") for new in classes if new.startswith("inline.")]
    assert len(names) > 15
    assert [n for n in names if not re.search("^class ", helpers()[n].source, re.M)] == []
