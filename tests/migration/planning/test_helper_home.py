"""A project gets one module of helpers."""

import json
import subprocess
import sys

import pytest

from ..porting import run, tree

USES_HELPER = "import inspect\nspec = inspect.getargspec\n"
SAME_HELPER = "import lib.a, lib.deep.b\nprint(spec is lib.a.spec is lib.deep.b.spec)\n"


def holders(root):
    found = (path for path in root.rglob("*.*") if "def _getargspec" in path.read_text())
    return sorted(path.relative_to(root).as_posix() for path in found)


@pytest.mark.parametrize("mode", ["--write", "--output"])
def test_every_entry_point_gets_the_same_helper(tmp_path, mode):
    script = USES_HELPER + SAME_HELPER
    nested = "import os, sys\nsys.path.insert(0, os.path.dirname(sys.path[0]))\n" + script
    files = {
        "main.py": script,
        "tools/run.py": nested,
        "tools/alone.py": USES_HELPER + "print(True)",
    }
    files |= {"lib/__init__.py": "", "lib/a.py": USES_HELPER, "lib/deep/b.py": USES_HELPER}
    root = ported = tree(tmp_path / "2-Nets", files)
    if mode == "--output":
        ported = tmp_path / "out"
    assert run(root, mode, *[ported] * (mode == "--output")) == 0
    assert holders(ported) == ["_2_nets_tf_compat.py"]
    assert run(ported, "--check") == 0
    for name in ("main.py", "tools/run.py", "tools/alone.py"):
        printed = subprocess.check_output([sys.executable, "-B", ported / name], cwd=tmp_path)
        assert printed.strip() == b"True"


def test_a_later_run_adds_to_the_module_and_keeps_its_edits(tmp_path):
    root = tree(tmp_path / "p", {"a.py": USES_HELPER, "b.py": ""})
    assert run(root, "--write") == 0
    module = root / "p_tf_compat.py"
    edited = "# Copyright 2027\n" + module.read_text() + "EDIT = 1\n"
    module.write_text(edited)
    tree(root, {"b.py": USES_HELPER + "import numpy as np\nprint(np.asscalar(np.ones(1)))\n"})
    assert run(root, "--write") == 0
    assert module.read_text().startswith(edited)
    assert module.read_text().count("def _getargspec") == 1
    assert subprocess.check_output([sys.executable, root / "b.py"]).strip() == b"1.0"


def test_an_installed_project_has_the_module_in_its_package(tmp_path):
    files = {"setup.py": "", "src/lib/__init__.py": USES_HELPER, "tests/__init__.py": USES_HELPER}
    assert run(tree(tmp_path, files), "--write") == 0
    assert holders(tmp_path) == ["src/lib/lib_tf_compat.py"]


def test_a_notebook_keeps_its_helpers_and_a_file_of_the_modules_name_is_kept(tmp_path):
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": USES_HELPER}]})
    root = tree(tmp_path / "p", {"a.py": USES_HELPER, "b.py": "", "c.ipynb": notebook})
    assert run(root, "--write") == 0
    assert holders(root) == ["c.ipynb", "p_tf_compat.py"]
    root = tree(tmp_path / "q", {"a.py": USES_HELPER, "q_tf_compat.py": "mine = 1\n"})
    assert run(root, "--write") == 0
    assert holders(root) == ["a.py"]
    assert (root / "q_tf_compat.py").read_text() == "mine = 1\n"


def test_no_file_imports_a_helper_that_could_not_be_written(tmp_path, capsys):
    root = tree(tmp_path / "p", {"a.py": USES_HELPER, "b.py": ""})
    assert run(root, "--write") == 0
    (root / "p_tf_compat.py").chmod(0o444)
    old = "import numpy as np\nnp.asscalar(a)\n"
    assert run(tree(root, {"b.py": old}), "--write") == 2
    assert (root / "b.py").read_text() == old
    assert "since it needs" in capsys.readouterr().err


@pytest.mark.parametrize(("listed", "other"), [("packages=['lib']", "shows"), ("", "demo")])
def test_a_larger_package_that_is_not_installed_does_not_get_the_module(tmp_path, listed, other):
    files = {"setup.py": f"setup({listed})", "lib/__init__.py": USES_HELPER}
    files |= {f"{other}/{name}.py": "" for name in ("__init__", "a", "b")}
    assert run(tree(tmp_path, files), "--write") == 0
    assert holders(tmp_path) == ["lib/lib_tf_compat.py"]
