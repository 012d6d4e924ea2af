"""A tree is ported as one project, in place or to a copy."""

import errno
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from tf_optzoo_migration.analysis.survey import PORTED_MARK

from ..porting import IMPORT, NEW, OLD, run, write


def test_bad_files_are_named_and_kept_and_the_rest_is_done(tmp_path, capsys):
    bad = {"syntax.py": b"def f(:", "bytes.py": b"\n\n'\xff'", "a.ipynb": b"{", "b.ipynb": b"[]"}
    for name, data in (bad | {"good.py": OLD, "locked.py": OLD}).items():
        write(tmp_path / name, data)
    (tmp_path / "locked.py").chmod(0o444)
    assert run(tmp_path, tmp_path / "absent.py", "--write") == 2
    errors = capsys.readouterr().err
    for name, data in (bad | {"locked.py": OLD.encode()}).items():
        assert f"{name}: error" in errors
        assert (tmp_path / name).read_bytes() == data
    assert "absent.py: error: cannot be read" in errors
    assert "a bug" not in errors
    assert (tmp_path / "good.py").read_bytes() == f"{NEW}{PORTED_MARK}\n".encode()


def test_output_copies_the_tree_and_never_overwrites_an_input(tmp_path):
    path, _ = write(tmp_path / "src/a.py"), write(tmp_path / "data.txt", "data")
    for _ in range(2):
        assert run(tmp_path, "--output", tmp_path / "out") == 0
    assert sorted(p.name for p in (tmp_path / "out").rglob("*")) == ["a.py", "data.txt", "src"]
    assert run(path, "--output", path.parent) == 2
    assert path.read_bytes() == OLD.encode()


def test_a_tree_large_enough_for_workers(tmp_path):
    padding = "#" * 40_000 + "\n"
    paths = [write(tmp_path / f"{index}.py", f"{OLD}# {index}{padding}") for index in range(4)]
    assert run(tmp_path, "--write") == 0
    for index, path in enumerate(paths):
        assert path.read_bytes() == f"{NEW}# {index}{padding}".encode()


def test_two_inputs_never_share_an_output(tmp_path, capsys):
    first, second = write(tmp_path / "a/m.py"), write(tmp_path / "b/m.py", OLD + "second = 1\n")
    assert run(first, second, "--output", tmp_path / "out") == 2
    assert "is already the port of" in capsys.readouterr().err
    assert [path.read_bytes() for path in (tmp_path / "out").iterdir()] == [NEW.encode()]


def test_output_keeps_each_file_that_was_in_its_way(tmp_path, capsys):
    path, ported = write(tmp_path / "a.py"), tmp_path / "out/a.py"
    for number in (1, 2):
        write(ported, f"# edit {number}\n")
        assert run(path, "--output", ported.parent) == 0
        assert f"a.py.~{number}~: holds" in capsys.readouterr().out
    kept = [path.read_bytes() for path in sorted(ported.parent.iterdir())]
    assert kept == [NEW.encode(), b"# edit 1\n", b"# edit 2\n"]


def test_a_full_disk_leaves_every_file_as_it_was(tmp_path, monkeypatch, capsys):
    paths, room = [write(tmp_path / name) for name in ("a.py", "b.py")], [1]

    def sync(_):
        if not room:
            raise OSError(errno.ENOSPC, "No space left on device")
        room.pop()

    monkeypatch.setattr(os, "fsync", sync)
    assert run(tmp_path, "--write") == 2
    assert "a.py: error: not written, since" in capsys.readouterr().err
    assert sorted(tmp_path.iterdir()) == paths
    assert {path.read_bytes() for path in paths} == {OLD.encode()}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux" or os.cpu_count() < 2, reason="it reads /proc")
def test_no_worker_outlives_a_run_that_is_ended(tmp_path):
    for index in range(100):
        write(tmp_path / f"m{index}.py", IMPORT + "y = tf.mul(a, b)\n" * 100)
    workers = []
    with subprocess.Popen([sys.executable, "-m", "tf_optzoo_migration", tmp_path]) as process:
        while process.poll() is None and len(workers) < 2:
            lists = Path(f"/proc/{process.pid}/task").glob("*/children")
            workers = [word for path in lists for word in path.read_text().split()]
            time.sleep(0.02)
        process.terminate()
    assert process.returncode == 143
    assert not [worker for worker in workers if Path("/proc", worker).exists()]
