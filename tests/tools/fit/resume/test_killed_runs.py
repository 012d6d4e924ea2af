"""`Resume` after real processes are killed, in a step and in a save."""

import importlib.util
import json
import signal

import pytest

from tests.support import finish, start_python, start_two_workers

IN_CI = [("tensorflow", 2, "before_rename"), ("torch", 1, "in_write")]
CASES = [
    pytest.param(*case, marks=[] if case in IN_CI else [pytest.mark.rotating])
    for backend in ("tensorflow", "jax", "torch")
    for workers in (1, 2)
    for death in ("in_step", "in_write", "before_rename")
    for case in [(backend, workers, death)]
]


@pytest.mark.slow
@pytest.mark.parametrize(("backend", "workers", "death"), CASES)
def test_a_killed_run_ends_on_the_unbroken_weights(tmp_path, monkeypatch, backend, workers, death):
    if not importlib.util.find_spec(backend):
        pytest.skip(f"needs {backend}")
    monkeypatch.setenv("KERAS_BACKEND", backend)
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")

    def start(*jobs):
        command = ("-m", "tests.tools.fit.resume.resumed_run", tmp_path, *jobs)
        return start_two_workers(lambda _: command) if workers == 2 else [start_python(*command)]

    processes = start("unbroken", death)
    try:
        output = processes[-1].communicate(timeout=900)[0]
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert processes[-1].returncode == -signal.SIGKILL, output[-6000:]
    folder, in_save = tmp_path / "backups", death != "in_step"
    assert len(list(folder.glob("backup-2-*"))) == workers
    if death == "before_rename":  # A survivor is one backup ahead.
        assert len(list(folder.glob("backup-3-*"))) == workers - 1
    assert (folder / f"worker-{workers}.partial").exists() == in_save

    finish(*start("resumed"), timeout=900)
    for index in range(workers):
        unbroken, resumed = (
            json.loads((tmp_path / f"{job}-{index}.json").read_text())
            for job in ("unbroken", "resumed")
        )
        assert resumed == unbroken | {"loss": unbroken["loss"][1:]}
    assert len(list(folder.iterdir())) == workers
