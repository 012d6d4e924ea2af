"""Run ported programs, each in a process of its own, without importing TensorFlow each time.

A server imports it once and forks for each program. It never runs an operation itself, so every
program starts from a fresh TensorFlow.
"""

import gc
import json
import os
import runpy
import shutil
import signal
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
LEGACY = Path(__file__).parent / "legacy"
SWITCH = "TF_USE_LEGACY_KERAS"
TIMEOUT = 600  # seconds for one program
_servers = {}  # by whether they have Keras 2, which TensorFlow decides as it is imported


def environment(**extra):
    inherited = {name: value for name, value in os.environ.items() if name != SWITCH}
    return inherited | {"TF_CPP_MIN_LOG_LEVEL": "3", **extra}


def _server(uses_legacy_keras):
    if uses_legacy_keras not in _servers:
        _servers[uses_legacy_keras] = subprocess.Popen(
            [sys.executable, "-P", __file__],
            env=environment(**({SWITCH: "1"} if uses_legacy_keras else {})),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
    return _servers[uses_legacy_keras]


def stop_servers():
    while _servers:
        with _servers.popitem()[1] as server:
            server.kill()


def run_program(program, *arguments):
    """Return what a source, or a folder's main.py, printed, and its traceback if it failed."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "program", "main.py")
        if isinstance(program, Path):
            shutil.copytree(program, path.parent)
        else:
            path.parent.mkdir()
            path.write_text(program, encoding="utf-8")
        server = _server(any(SWITCH.encode() in p.read_bytes() for p in path.parent.rglob("*.py")))
        try:
            print(json.dumps([*map(str, (path, *arguments))]), file=server.stdin, flush=True)
            status = int(server.stdout.readline())
        except BaseException:
            stop_servers()  # or the next program would get this one's answer
            raise
        output = path.with_suffix(".out").read_text()
        assert status >= 0, (
            output + path.with_suffix(".err").read_text() + signal.strsignal(-status)
        )
        return output


def run_programs(programs):
    return {name: run_program(program) for name, program in programs.items()}


def last_value(output):
    assert "Traceback" not in output, output
    return json.loads(output.splitlines()[-1])


def flatten(value):
    return (
        [item for part in value for item in flatten(part)] if isinstance(value, list) else [value]
    )


def assert_same(actual, expected, message=""):
    assert np.shape(actual) == np.shape(expected), message
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5, err_msg=message)


def _run_as_child(arguments):
    path = Path(arguments[0])
    # The server's own input and output carry its requests and answers.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(path.with_suffix(".err"), os.O_WRONLY | os.O_CREAT), 2)
    os.dup2(2, 1)
    signal.alarm(TIMEOUT)
    with path.with_suffix(".out").open("w") as sys.stdout:
        sys.argv = arguments
        sys.path.insert(0, str(path.parent))
        os.chdir(path.parent)
        try:
            runpy.run_path(str(path), run_name="__main__")
        except BaseException:
            traceback.print_exc(file=sys.stdout)


def _serve():
    import tensorflow.compat.v1  # noqa: F401

    if SWITCH in os.environ:
        import tf_keras  # noqa: F401
        import tf_slim  # noqa: F401
    gc.freeze()  # or each child's first collection would copy the whole heap
    gc.set_threshold(50_000)  # Building a graph makes many objects, and little garbage.
    for request in sys.stdin:
        if (child := os.fork()) == 0:
            try:
                _run_as_child(json.loads(request))
            finally:
                os._exit(0)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    _serve()
