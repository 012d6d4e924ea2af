"""What one file's evidence decides for the others."""

import json
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest
from tf_optzoo_migration import migrate_source

from ..porting import IMPORT, OLD, run, tree, write


def test_one_files_evidence_serves_the_project(tmp_path, capsys):
    write(tmp_path / "a.py", OLD + "tf.Session()\n")
    other = write(tmp_path / "b.py", "import tensorflow as tf\ntf.concat(a, b)\n")
    assert run(tmp_path, "--write", "--format", "json") == 0
    report = json.loads(capsys.readouterr().out)
    assert report["source_versions"] == ["0.12"]
    assert "a.py:3: tf.mul" in report["evidence"][0]
    assert [entry["target"] for entry in report["files"]] == ["compat", "compat"]
    assert other.read_text().endswith("tf.concat(axis=a, values=b)\n")


@pytest.mark.parametrize("first", ["tf.placeholder('float')", "tf.reduce_sum(a, keep_dims=True)"])
def test_a_run_after_a_failure_remembers_the_version(tmp_path, first):
    write(tmp_path / "a.py", f"{OLD}{first}\n")
    late = write(tmp_path / "b.py", "import tensorflow as tf\ntf.div(tf.constant(-7), 2)\n")
    late.chmod(0o444)
    assert run(tmp_path, "--write") == 2
    late.chmod(0o644)
    assert run(tmp_path, "--write") == 0
    assert "truncatediv" in late.read_text()


@pytest.mark.slow
def test_the_tensorflow_backend_of_keras_3_is_left_as_it_is(tmp_path, capsys):
    for part in ("backend/tensorflow", "export", "legacy", "optimizers", "saving"):
        shutil.copytree(Path(find_spec("keras").origin).parent / "src" / part, tmp_path / part)
    run(tmp_path, "--check", "--format", "json")
    report = json.loads(capsys.readouterr().out)
    assert len(report["files"]) > 50
    assert [file["path"] for file in report["files"] if file["changed"] or file["error"]] == []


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


def test_native_target_reports_a_session():
    result = migrate_source(f"{IMPORT}tf.Session()\n", target="native")
    assert [finding.code for finding in result.findings] == ["needs-graph"]
