import gc
import os
import sys

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
# Two workers share two cores, where a second thread each would only spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "4")
if os.environ.get("KERAS_BACKEND", "tensorflow") != "tensorflow":
    sys.modules["tensorflow"] = None  # The other backends must do without it.

import pytest

from tests.support import selection

if selection.BACKEND == "tensorflow":
    import tensorflow as tf

    from tf_optzoo._engine.backends.tensorflow import kernels

    kernels.FEWEST_ELEMENTS = (
        0  # The tests' small weights stand for large ones, which are compiled.
    )
    tf.config.set_logical_device_configuration(
        tf.config.list_physical_devices("CPU")[0],
        [tf.config.LogicalDeviceConfiguration()] * selection.REPLICAS,
    )

# Tracing makes millions of objects, and each collection would walk the frameworks' own as well.
gc.freeze()
gc.set_threshold(50_000)


def pytest_addoption(parser):
    parser.addoption("--all-rows", action="store_true", help="run every rotating row")


def pytest_ignore_collect(collection_path):
    return selection.is_for_another_backend(collection_path) or None


def pytest_collection_modifyitems(config, items):
    turn = None if config.getoption("all_rows") else selection.turn()
    left_out = {item for item in items if not selection.is_chosen(item, turn)}
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


@pytest.fixture(scope="session")
def mirrored():
    return tf.distribute.MirroredStrategy([d.name for d in tf.config.list_logical_devices("CPU")])
