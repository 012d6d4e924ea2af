"""Keras' JAX and PyTorch backends, each in a process of its own."""

import importlib.util

import pytest

from tests.support import finish, run_python, run_tests, run_tests_without_tensorflow, start_python

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("backend", ["jax", "torch"])
def test_backend(backend):
    if not importlib.util.find_spec(backend):
        pytest.skip(f"needs {backend}")
    names = ["golden", "evaluation_weights", "extending", "drop_in", "diagnostics"]
    files = [*(f"tests/test_{name}.py" for name in names), "tests/other_backends.py"]
    devices = "--xla_force_host_platform_device_count=4"
    run_tests("-m", "not exhaustive", *files, KERAS_BACKEND=backend, XLA_FLAGS=devices)
    names = ("small_state", "below_two_bytes", "weight_rounding")
    memory = [f"tests/memory/test_{name}.py" for name in names]
    own = ["tests/torch_updates.py"] * (backend == "torch")
    # Its many eager steps take two minutes on JAX.
    own += ["-k", "not soap_does_not_amplify"] * (backend == "jax")
    precision = "tests/matrices/test_precision.py"
    run_tests("tests/test_settings.py", *memory, *own, precision, KERAS_BACKEND=backend)


def test_model_parallel_on_pytorch(tmp_path):
    pytest.importorskip("torch")
    environment = {"KERAS_BACKEND": "torch", "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    module = ("-m", "tests.torch_model_parallel", tmp_path / "store")
    finish(*(start_python(*module, rank, **environment) for rank in range(2)), timeout=600)


def test_data_parallel_on_pytorch(tmp_path):
    pytest.importorskip("torch")
    environment = {"KERAS_BACKEND": "torch", "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    run_python("-m", "tests.torch_data_parallel", tmp_path, KERAS_TORCH_DEVICE="cpu", **environment)


@pytest.mark.parametrize("backend", ["jax", "torch"])
@pytest.mark.parametrize("folder", ["tests/tools", "tests/utilities"])
def test_without_tensorflow(folder, backend):
    run_tests_without_tensorflow(folder, backend, JAX_NUM_CPU_DEVICES="2")
