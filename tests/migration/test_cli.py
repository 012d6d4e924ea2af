"""The command's modes and exit status, and what it imports."""

import os
import subprocess
import sys
from pathlib import Path

from .porting import NEW, OLD, run, write


def test_modes_and_exit_status(tmp_path, capsys):
    path = write(tmp_path / "a.py")
    path.chmod(0o751)
    assert run(path) == 0
    printed = capsys.readouterr().out
    assert "+    b = tf.multiply(a, a)" in printed
    assert f"{path}:3:9: changed [renamed]" in printed
    assert run(path, "--check") == 1
    assert path.read_bytes() == OLD.encode()
    assert run(path, "--write") == 0
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (NEW.encode(), 0o751)
    assert run(path, "--check") == 0
    assert run(write(path, OLD + "tf.contrib.learn\n")) == 1


def test_ctrl_c_prints_no_traceback_and_leaves_the_file(tmp_path, monkeypatch, capsys):
    def interrupt(_):
        raise KeyboardInterrupt

    path = write(tmp_path / "a.py")
    monkeypatch.setattr(os, "fsync", interrupt)
    assert run(path, "--write") == 130
    assert capsys.readouterr().err.startswith("interrupted")
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], OLD.encode())


def test_tensorflow_is_never_imported():
    code = "import sys, tf_optzoo_migration.cli; sys.exit('tensorflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_folder_called_verify_is_still_ported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("verify").mkdir()
    Path("verify/a.py").write_text("import tensorflow as tf\ntf.neg(a)\n")
    assert run("verify", "--write") == 0
    assert "negative" in Path("verify/a.py").read_text()


def test_a_guess_at_numbers_has_a_status_of_its_own_and_names_port(tmp_path, capsys):
    path = write(tmp_path / "a.py", "import tensorflow as tf\ny = tf.nn.dropout(x, 0.9)\n")
    assert run(path) == 3
    assert "optzoo-migrate port" in capsys.readouterr().out
    assert run(path, "--from", "1.15") == run(path, "--from", "2") == 0
    assert "optzoo-migrate port" not in capsys.readouterr().out
