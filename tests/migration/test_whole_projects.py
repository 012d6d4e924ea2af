"""What a project gets as a whole: one module of helpers, and a report in the order of use."""

import json
import subprocess
import sys

import pytest
from tf_optzoo_migration.cli import main

USES_HELPER = "import inspect\nspec = inspect.getargspec\n"
SAME_HELPER = "import lib.a, lib.deep.b\nprint(spec is lib.a.spec is lib.deep.b.spec)\n"


def tree(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def run(*arguments):
    return main([str(argument) for argument in arguments])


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
    edited = module.read_text() + "EDIT = 1\n"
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


def test_the_report_starts_with_what_the_entry_points_import(tmp_path, capsys):
    gone = "import tensorflow as tf\nx = tf.contrib.ffmpeg\n"
    files = {"a_unused.py": gone, "a_test.py": "import a_unused\nrun()\n", "nets/__init__.py": ""}
    files |= {"nets/model.py": "from . import ops\n", "nets/ops.py": gone}
    files["train.py"] = "from nets.model import ops\nif __name__ == '__main__': pass\n"
    assert run(tree(tmp_path, files), "--check") == 1
    report, steps = capsys.readouterr().out.split("What to do")
    assert report.index("ops.py:2") < report.index("no entry point") < report.index("a_unused.py:2")
    first, second = (step for step in steps.splitlines() if "Edit" in step)
    assert first.endswith("ops.py:2:5")
    assert second.endswith("a_unused.py:2:5, which no entry point imports")


@pytest.mark.parametrize(
    ("notes", "module", "is_dated"),
    [
        ({"requirements.txt": "Keras==2.2.2\n"}, "layers.recurrent", True),
        ({"README.md": "It needs TensorFlow 1.10."}, "layers.recurrent", True),
        ({"README.md": "Keras 2.1", "requirements.txt": "keras>=2.4"}, "layers.recurrent", False),
        ({"requirements.txt": "keras\n"}, "layers.recurrent", False),
        ({"requirements.txt": "Keras==2.2.2\n"}, "layers", True),
        ({"README.md": "It needs TensorFlow 1.10."}, "layers", False),
        ({"requirements.txt": "Keras==2.3.1\n"}, "layers.recurrent", False),
    ],
)
def test_a_pinned_release_dates_standalone_keras_code(tmp_path, notes, module, is_dated):
    root = tree(tmp_path, {"a.py": f"from keras.{module} import LSTM\nLSTM(3)\n", **notes})
    assert run(root, "--write") == 0
    assert ("hard_sigmoid" in (root / "a.py").read_text()) == is_dated
    assert run(root, "--check") == 0


def test_an_eager_program_beside_graph_programs_stays_eager(tmp_path):
    top = "import tensorflow as tf\n"
    files = {
        "graph/main.py": top + "import net\ntf.Session().run(net.x)\n",
        "graph/net.py": top + "x = tf.keras.layers.Dense(1)\n",
        "eager/main.py": top + "import agent\nagent.learn()\n",
        "eager/agent.py": top + "import model\ndef learn():\n    tf.GradientTape()\n",
        "eager/model.py": top + "x = tf.keras.layers.Dense(1)\n",
    }
    root = tree(tmp_path, files)
    assert run(root, "--write") == run(root, "--check") == 0
    in_graph_mode = [name for name in files if "compat.v1" in (root / name).read_text()]
    assert in_graph_mode == ["graph/main.py", "graph/net.py"]


@pytest.mark.parametrize(
    ("files", "has_keras_2"),
    [
        ({"README.md": "It runs on TensorFlow 2.0."}, True),
        ({"b.py": "import tensorflow as tf\ntf.random.set_seed(1)\n"}, True),
        ({"b.py": "import tensorflow as tf\ntf.random.set_seed(tf.keras.ops.abs(1))\n"}, False),
    ],
)
def test_keras_code_beside_an_old_program_is_eager_and_of_its_time(tmp_path, files, has_keras_2):
    top = "import tensorflow as tf\n"
    programs = {"old.py": top + "tf.layers.dense(tf.placeholder('float'), 1)\n"}
    root = tree(tmp_path, programs | {"a.py": top + "tf.keras.layers.Dense(1)\n"} | files)
    assert run(root, "--write") == run(root, "--check") == 0
    ported = (root / "a.py").read_text()
    assert "compat.v1" not in ported
    assert ("TF_USE_LEGACY_KERAS" in ported) == has_keras_2


def test_a_copy_names_the_ignored_data_that_it_lacks(tmp_path, capsys):
    files = {"a.py": "", ".gitignore": "data/\n*.pyc\n", "data/rows.txt": "1", "a.pyc": ""}
    root = tree(tmp_path / "p", files)
    assert run(root, "--output", tmp_path / "out") == 0
    assert f"ignored or links: {root / 'data'}. " in capsys.readouterr().err


@pytest.mark.parametrize(
    "line",
    [
        "from utils.utils import size",
        "from utils import utils; size = utils.size",
        "import utils.utils; size = utils.utils.size",
        "from utils import size",  # as only Python 2 could
    ],
)
def test_a_package_may_hold_a_module_of_its_own_name(tmp_path, line):
    files = {
        "main.py": "from utils.loader import size\nprint(size)\n",
        "utils/__init__.py": "",
        "utils/utils.py": "size = 3\n",
        "utils/loader.py": line + "\n",
    }
    assert run(tree(tmp_path, files), "--write", "--from", "1.15") == 0
    assert subprocess.check_output([sys.executable, "main.py"], cwd=tmp_path, text=True) == "3\n"
