import errno
import fcntl
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.selection import every_backend
from tests.tools.fit.resume.resumed_run import after_step
from tests.tools.fit.resume.small_runs import Crash, crash_after, line, quick_on_pytorch, run
from tf_optzoo._tools.fit.resume import folder_lock

pytestmark = every_backend

# Loading the one file spares the other process the import of a framework.
HOLDER = """
import pathlib, runpy, sys
lock = runpy.run_path(sys.argv[1])["FolderLock"](pathlib.Path(sys.argv[2]), lambda: True)
print(lock.acquire(), flush=True)
sys.stdin.read()
"""


@quick_on_pytorch
def test_another_process_is_refused_until_the_first_is_killed(tmp_path):
    command = [sys.executable, "-c", HOLDER, folder_lock.__file__, tmp_path / "worker-1.lock"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline().strip() == b"True"
        with pytest.raises(RuntimeError, match="Another `fit` is using the folder"):
            run(line(), tmp_path)
        assert os.listdir(tmp_path) == ["worker-1.lock"]
        holder.kill()
    assert run(line(), tmp_path) == [0]
    assert subprocess.run(command, input=b"", capture_output=True).stdout.strip() == b"True"


@quick_on_pytorch
def test_a_running_fit_keeps_the_folder_and_a_failed_one_gives_way(tmp_path):
    def intrude():
        with ThreadPoolExecutor(1) as other, pytest.raises(RuntimeError, match="Another `fit`"):
            other.submit(run, line(), tmp_path).result()

    with pytest.raises(Crash) as kept:
        run(line(), tmp_path, after_step(1, intrude), crash_after(2), epochs=2)
    assert run(line(), tmp_path, epochs=2) == [1]
    del kept


def test_a_file_system_without_locks_can_be_used(tmp_path, monkeypatch):
    def lockf(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "lockf", lockf)
    assert folder_lock.FolderLock(tmp_path / "lock", lambda: True).acquire()
