"""`optzoo-migrate verify`, against recordings that the real old libraries made.

Each ``legacy/verified/NAME.npz`` is the recorder's output for ``NAME.py``, saved as ``main.py``.
"""

import json
import os
import signal
import subprocess
import sys
import time
from functools import cache

import numpy as np
import pytest
from tf_optzoo_migration import migrate_source
from tf_optzoo_migration.cli import main
from tf_optzoo_migration.verify.recorder import recordings

from .recording import FED, VERIFIED, record

RELEASES = {
    "session": "0.12.1",
    "estimator": "1.15.5",
    "keras_graph": "1.15.5",
    "keras_rows": "1.15.5",
    "keras_eager": "2.3.4",
    "dict_order": "1.2.1",
}
# The program, an edit that makes its port wrong, and the words with which the verdict names it.
WRONG_PORTS = [
    (
        "session",
        "logits=logits, labels=truth",
        "logits=truth, labels=logits",
        "errors = tf.nn.sigm",
    ),
    ("session", "None, 1e-3", "None, 1e-1", "hidden = tf.nn.batch_normalization"),
    ("session", "rate=0.2", "rate=0.8", "hidden = tf.nn.dropout"),
    ("session", "[train, statistics]", "train", "moving_mean after the update"),
    ("session", "AdamOptimizer(0.01)", "AdamOptimizer(0.01, epsilon=1e-3)", "after the update"),
    ("session", "tf.reduce_mean(errors)", "tf.reduce_sum(errors)", "reduce_sum"),
    ("session", "(hidden, mean,", "(hidden, tf.stop_gradient(mean),", "the gradient of"),
    ("session", "randn(8, 4)", "randn(8, 4) / 2", "x = tf.placeholder"),
    ("estimator", "RMSPropOptimizer(0.1)", "RMSPropOptimizer(0.1, 0.99)", "dense/kernel after"),
    ("estimator", "tf.get_collection(tf.GraphKeys.UPDATE_OPS)", "[]", "moving_mean after"),
    ("dict_order", "-pair[1]", "pair[1]", "tf.placeholder"),
    ("keras_graph", '"hard_sigmoid"', '"sigmoid"', "LSTM(3"),
    ("keras_rows", "\n_move_every_row()", "", "update 2:"),
    ("keras_eager", "momentum=0.9", "momentum=0.5", "update 2:"),
    (
        "keras_eager",
        "BatchNormalization()",
        "BatchNormalization(momentum=0.9)",
        "moving_mean after",
    ),
]


@cache
def ported(name):
    return migrate_source((VERIFIED / f"{name}.py").read_text()).text


def verify(*arguments):
    return main(["verify", *map(str, arguments)])


def is_running(process):
    state = subprocess.run(["ps", "-o", "stat=", "-p", process], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "right", "wrong", "words"),
    [(name, "", "", "The same") for name in RELEASES] + WRONG_PORTS,
)
def test_right_ports_pass_and_each_wrong_port_is_named(tmp_path, capsys, name, right, wrong, words):
    old, new, text = VERIFIED / f"{name}.npz", tmp_path / "new.npz", ported(name)
    original = recordings.load(old)
    assert original["tensorflow"] == RELEASES[name]
    assert right in text
    record(text.replace(right, wrong), new, "--updates", len(original["updates"]), "--start", old)
    assert verify(old, new) == bool(right)
    assert words in "".join("".join(capsys.readouterr()).splitlines()[:4])


@pytest.mark.slow
def test_two_trees_are_run_and_left_as_they_were(tmp_path, capsys):
    trees = tmp_path / "old", tmp_path / "new"
    for tree in trees:
        tree.mkdir()
        (tree / "train.py").write_text("open('litter', 'w')\n" + ported("session"))
    assert verify(*trees, "--old-python", sys.executable, "--", "python", "train.py") == 0
    assert "3 updates, 3 losses, 12 gradients" in capsys.readouterr().out
    assert [path.name for tree in trees for path in tree.iterdir()] == ["train.py"] * 2


def test_a_run_without_an_update_is_a_failure(tmp_path, capsys):
    (tmp_path / "train.py").write_text("raise KeyError('data')\n")
    assert verify(VERIFIED / "session.npz", tmp_path, "--", "train.py") == 2
    assert "the port made no update: KeyError: 'data'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("session", "--from 0.12"),
        ("dict_order", "--from 1.15 --python 2"),
        ("keras_eager", "--keras 2"),
    ],
)
def test_a_failure_names_the_options_that_fit_the_original(tmp_path, capsys, name, options):
    (tmp_path / "train.py").write_text("raise KeyError\n")
    assert verify(VERIFIED / f"{name}.npz", tmp_path, "--", "train.py") == 2
    assert f"port it again with {options}." in capsys.readouterr().err


@pytest.mark.parametrize(("release", "is_named"), [("2.0.8", True), ("2.15.0", False)])
def test_a_failure_names_the_original_s_early_keras(tmp_path, capsys, recorder, release, is_named):
    (tmp_path / "keras.py").write_text(f"__version__ = {release!r}\n")
    (tmp_path / "train.py").write_text("import keras\n")
    command = [sys.executable, recorder, "a.npz", "--", "train.py"]
    subprocess.run(command, cwd=tmp_path, capture_output=True)
    with np.load(VERIFIED / "session.npz") as arrays:
        index = json.loads(arrays["index"].item())
        index["keras"] = recordings.load(tmp_path / "a.npz")["keras"]
        np.savez(tmp_path / "old.npz", **{**arrays, "index": json.dumps(index)})
    assert verify(tmp_path / "old.npz", tmp_path, "--", "train.py") == 2
    assert (f"put keras=={release} in" in capsys.readouterr().err) == is_named


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["timeout", "signal"])
def test_no_child_outlives_the_command(tmp_path, ending):
    tree, note = tmp_path / "tree", tmp_path / "child"
    tree.mkdir()
    (tree / "train.py").write_text(
        "import pathlib, subprocess\nchild = subprocess.Popen(['sleep', '60'])\n"
        f"pathlib.Path({str(note)!r}).write_text(str(child.pid))\nchild.wait()\n"
    )
    command = [
        sys.executable,
        "-m",
        "tf_optzoo_migration",
        "verify",
        VERIFIED / "session.npz",
        tree,
    ]
    with subprocess.Popen([*command, "--timeout", "5", "--", "train.py"]) as process:
        while process.poll() is None and not (note.exists() and note.read_text()):
            time.sleep(0.05)
        assert is_running(note.read_text())
        if ending == "signal":
            process.send_signal(signal.SIGTERM)
    assert process.returncode == {"timeout": 2, "signal": 143}[ending]
    assert not is_running(note.read_text())


def test_a_recording_is_never_unpickled(tmp_path, capsys):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    np.savez(tmp_path / "a.npz", index=np.array([Trap()]))
    (tmp_path / "b.npz").write_text("text")
    for name in ("a.npz", "b.npz"):
        assert verify(tmp_path / name, VERIFIED / "session.npz") == 2
        assert "neither a folder nor a recording" in capsys.readouterr().err
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("folder", ["missing", "..", "/"])
def test_the_directory_must_lie_in_the_tree(tmp_path, capsys, folder):
    recording = VERIFIED / "session.npz"
    with pytest.raises(SystemExit):
        main(["verify", str(recording), str(tmp_path), "--directory", folder, "--", "a.py"])
    assert "must be a folder within" in capsys.readouterr().err


@pytest.mark.slow
def test_other_inputs_are_told_apart_from_another_model(tmp_path, capsys):
    record(FED.format(0.1, [1.0, 2.0]), tmp_path / "old.npz")
    (port := tmp_path / "port").mkdir()
    for rate, ending in ((0.1, "So only the code that prepares"), (0.2, "after the update")):
        (port / "a.py").write_text(FED.format(rate, [1.0, 5.0]))
        assert main(["verify", str(tmp_path / "old.npz"), str(port), "--", "a.py"]) == 1
        found, _, rest = capsys.readouterr().out.partition("With the original's inputs")
        assert "the input x:0: a value is 5, and was 2" in found
        assert ending in rest
