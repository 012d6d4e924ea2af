"""Several PyTorch processes on loopback."""

import pytest

from tests.support import finish, run_python, start_python

pytestmark = pytest.mark.backends("torch")
ON_LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo", "KERAS_TORCH_DEVICE": "cpu"}


def test_model_parallel(tmp_path):
    module = ("-m", f"{__package__}.model_parallel", tmp_path / "store")
    finish(*(start_python(*module, rank, **ON_LOOPBACK) for rank in range(2)), timeout=600)


def test_data_parallel(tmp_path):
    run_python("-m", f"{__package__}.data_parallel", tmp_path, **ON_LOOPBACK)
