"""A run stays within the copy of its own tree."""

import os
import sys

import pytest
from tf_optzoo_migration.verify import copies

from ..porting import run, tree


def test_links_are_copied_as_their_targets_and_circles_stay_within_the_copy(tmp_path):
    top, copy = tree(tmp_path / "top", {"a/data": "1", "b/data": "2"}), tmp_path / "copy"
    links = {"near": "a/data", "lost": "none", "self": "self", "a/top": "..", "a/above": "../.."}
    for name, target in (links | {"a/b": "../b", "b/a": "../a"}).items():
        (top / name).symlink_to(target)
    copies.copy_tree(top, copy, [])
    assert sorted(os.listdir(copy)) == ["a", "b", "near"]
    assert sorted(os.listdir(copy / "a")) == ["b", "data", "top"]
    for name, text in {"near": "1", "a/top/b/data": "2", "a/b/a/b/a/data": "1"}.items():
        assert (copy / name).read_text() == text
        assert (copy / name).resolve().is_relative_to(copy)


def test_the_python_path_names_the_copy(tmp_path, monkeypatch):
    old, new, copy = tmp_path / "old", tmp_path / "old/new", tree(tmp_path / "copy", {"src/a": ""})
    given = [old, new / "src", old / "not_copied", tmp_path, "src"]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, given)))
    found = copies.environment_for(copy, (old, new), {})["PYTHONPATH"].split(os.pathsep)
    assert found == [str(path) for path in (copy, copy / "src", *given[2:])]


@pytest.mark.parametrize(("source", "is_refused"), [("new", True), ("old", False), ("lib", False)])
def test_a_run_that_imports_the_other_tree_is_refused(tmp_path, capsys, source, is_refused):
    program = f"import sys\nsys.path.insert(0, {str(tmp_path / source)!r})\nimport model\n"
    old, new, _ = (
        tree(tmp_path / name, {"train.py": program, "model.py": ""})
        for name in ("old", "new", "lib")
    )
    assert run("verify", old, new, "--old-python", sys.executable, "--", "train.py") == 2
    assert ("model.py, of the other tree" in capsys.readouterr().err) == is_refused


def test_an_argument_that_names_a_tree_names_the_copy(tmp_path):
    old, copy = tmp_path / "old", tmp_path / "copy"
    given = ["a.py", f"--logs={old}/logs", "--data", str(old), f"{old}er", "-x"]
    found = copies.command_for(copy, [old], given)
    assert found == ["a.py", f"--logs={copy}/logs", "--data", str(copy), *given[4:]]
