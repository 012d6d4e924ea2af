"""This folder's tests again, on JAX and PyTorch, in a process that cannot import TensorFlow."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest

RUN = "import sys, pytest; sys.modules['tensorflow'] = None; sys.exit(pytest.main(sys.argv[1:]))"


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["jax", "torch"])
def test_on_another_backend(backend):
    if importlib.util.find_spec(backend) is None:
        pytest.skip(f"{backend} is not installed")
    folder = Path(__file__).parent
    result = subprocess.run(
        [sys.executable, "-c", RUN, "-q", "-m", "not slow", "-p", "no:cacheprovider", str(folder)],
        cwd=folder.parents[1],
        env=os.environ | {"KERAS_BACKEND": backend, "JAX_NUM_CPU_DEVICES": "2"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
