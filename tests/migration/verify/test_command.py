"""`optzoo-migrate verify`: its runs, its statuses, and what it refuses."""

import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from tf_optzoo_migration.cli import main

from ..porting import tree, write
from .recording import FED, VERIFIED, record


def verify(*arguments):
    return main(["verify", *map(str, arguments)])


def is_running(process):
    state = subprocess.run(["ps", "-o", "stat=", "-p", process], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


@pytest.mark.slow
def test_two_trees_are_left_as_they_were_and_the_lines_that_never_ran_are_named(tmp_path, capsys):
    program = "open('litter', 'w')\n" + FED.format(0.1, [1.0]) + "def unused():\n    return "
    old, new = (
        tree(tmp_path / name, {"train.py": program + name, "test.py": f"{name} = 1"})
        for name in ("old", "new")
    )
    assert verify(old, new, "--old-python", sys.executable, "--", "python", "train.py") == 0
    report = capsys.readouterr().out
    assert "3 updates, 3 losses, 3 gradients" in report
    assert "never ran, and are not verified:\n  test.py: the whole file\n  train.py: 12\n" in report
    assert sorted(os.listdir(old)) == sorted(os.listdir(new)) == ["test.py", "train.py"]


@pytest.mark.slow
def test_an_original_that_does_not_repeat_itself_is_inconclusive(tmp_path, capsys):
    counter = write(tmp_path / "runs", "")
    program = f"print(file=open({str(counter)!r}, 'a'), flush=True)\nimport os\n"
    program += FED.format(0.1, [1.0])
    program = program.replace("w * w * x", f"w * w * x * os.path.getsize({str(counter)!r})")
    old, new = (tree(tmp_path / name, {"a.py": program}) for name in ("old", "new"))
    assert verify(old, new, "--old-python", sys.executable, "--", "a.py") == 3
    assert "The original moves as far" in capsys.readouterr().out


def test_a_run_without_an_update_is_a_failure(tmp_path, capsys):
    (tmp_path / "train.py").write_text("raise KeyError('data')\n")
    assert verify(VERIFIED / "session.npz", tmp_path, "--", "train.py") == 2
    assert "the port made no update: KeyError: 'data'" in capsys.readouterr().err


def test_a_recording_of_another_format_is_refused_by_name(tmp_path, capsys):
    np.savez(tmp_path / "old.npz", index=json.dumps({"format": 1}))
    assert verify(tmp_path / "old.npz", VERIFIED / "session.npz") == 2
    assert "record it again" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["timeout", "signal"])
def test_no_child_outlives_the_command(tmp_path, ending):
    folder, note = tmp_path / "tree", tmp_path / "child"
    folder.mkdir()
    (folder / "train.py").write_text(
        "import pathlib, subprocess\nchild = subprocess.Popen(['sleep', '60'])\n"
        f"pathlib.Path({str(note)!r}).write_text(str(child.pid))\nchild.wait()\n"
    )
    command = [
        sys.executable,
        "-m",
        "tf_optzoo_migration",
        "verify",
        VERIFIED / "session.npz",
        folder,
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
