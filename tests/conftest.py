import gc
import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

import keras
import pytest

if keras.backend.backend() == "tensorflow":
    import tensorflow as tf

    # A process can run only one size of MirroredStrategy, so other sizes get their own.
    _REPLICAS = int(os.environ.get("TEST_REPLICAS", "2"))
    tf.config.set_logical_device_configuration(
        tf.config.list_physical_devices("CPU")[0],
        [tf.config.LogicalDeviceConfiguration()] * _REPLICAS,
    )

# Tracing makes millions of objects, and each collection would walk the frameworks' own as well.
gc.freeze()
gc.set_threshold(50_000)


def pytest_collection_modifyitems(items):
    """Start the longest tests first, so that no worker is left to run them alone at the end."""
    items.sort(key=lambda item: item.path.name != "test_backends.py")


@pytest.fixture(scope="session")
def mirrored():
    return tf.distribute.MirroredStrategy([d.name for d in tf.config.list_logical_devices("CPU")])
