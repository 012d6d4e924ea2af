"""Which tests one run of pytest takes: those of its backend, its replicas and its commit."""

import os
import subprocess
import zlib
from pathlib import Path

import keras
import pytest

BACKEND = keras.backend.backend()
# A process can run only one size of MirroredStrategy, so each size has a run of its own.
REPLICAS = int(os.environ.get("TEST_REPLICAS", "2"))
TURNS = 4

every_backend = pytest.mark.backends("tensorflow", "jax", "torch")
tensorflow_only = pytest.mark.backends("tensorflow")
# Tracing makes these slow on TensorFlow alone. The other backends run no slow tests.
slow_on_tensorflow = pytest.mark.slow if BACKEND == "tensorflow" else every_backend


def is_for_another_backend(path):
    """Decide without importing the file, which may need a framework that is not there."""
    if path.parent.parent.name == "backends" and path.name.startswith("test_"):
        return path.parent.name != BACKEND
    if BACKEND == "tensorflow" or not path.match("test_*.py"):
        return False
    return not any(mark in path.read_text("utf-8") for mark in ("every_backend", "mark.backends"))


def turn():
    """The share of the rotating rows that this commit runs."""
    if "TEST_TURN" in os.environ:
        return int(os.environ["TEST_TURN"]) % TURNS
    command = ["git", "-C", Path(__file__).parent, "rev-list", "--count", "HEAD"]
    try:
        return int(subprocess.run(command, capture_output=True, check=True).stdout) % TURNS
    except (OSError, subprocess.CalledProcessError):  # The tests were copied out of a clone.
        return 0


def turn_of(item):
    # One optimizer's rows come up together, since they share what has been compiled for it.
    name = item.get_closest_marker("rotating").kwargs.get("with_", item.name)
    return zlib.crc32(name.encode()) % TURNS


def is_chosen(item, turn):
    def given(name, default):
        return marker.args if (marker := item.get_closest_marker(name)) else [default]

    is_due = turn is None or not item.get_closest_marker("rotating") or turn_of(item) == turn
    return (
        is_due and BACKEND in given("backends", "tensorflow") and REPLICAS in given("replicas", 2)
    )
