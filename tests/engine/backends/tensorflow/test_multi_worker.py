import json
import signal

import pytest
from numpy.testing import assert_allclose

import tf_optzoo
from tests.support import finish, start_two_workers
from tests.support.selection import BACKEND, tensorflow_only


def start_workers(folder, stage):
    return start_two_workers(
        lambda _: ("-m", "tests.engine.backends.tensorflow.fit_worker", folder, stage)
    )


def results(folder, name):
    return [json.loads((folder / f"{name}-{index}.json").read_text()) for index in range(2)]


@pytest.mark.slow
@tensorflow_only
def test_fit_equals_one_device_and_survives_a_killed_worker(tmp_path):
    from tests.engine.backends.tensorflow.fit_worker import compiled_model, outcome

    survivor, victim = start_workers(tmp_path, "first")
    try:
        output = victim.communicate(timeout=600)[0]
    finally:
        for worker in (survivor, victim):
            worker.kill()
            worker.wait()
    assert victim.returncode == -signal.SIGKILL, output[-6000:]

    unbroken, expected = results(tmp_path, "unbroken"), outcome(compiled_model(seed=0))
    assert expected["scale"] == 64
    assert unbroken[0]["weights"] == unbroken[1]["weights"]
    for index, result in enumerate(unbroken):
        for name, value in expected.items():
            assert_allclose(result[name], value, atol=1e-5, err_msg=name)
        assert result["reductions"] == {
            "nested": {"a": "3", "b": "4"},
            "mean": ["0.5"],
            "bytes": ["7"],
            "text": ["a"],
            "uneven": ["1.0"] * (index + 1),
        }

    finish(*start_workers(tmp_path, "again"), timeout=600)
    for result in results(tmp_path, "resumed"):
        assert result["loss"] == unbroken[0]["loss"][2:]
        assert result["weights"] == unbroken[0]["weights"]
        assert result["scale"] == 64


def test_the_strategy_is_there_on_tensorflow_alone():
    if BACKEND == "tensorflow":
        import tensorflow as tf

        strategy = tf_optzoo.distribute.MultiWorkerMirroredStrategy
        assert issubclass(strategy, tf.distribute.MultiWorkerMirroredStrategy)
    else:
        with pytest.raises(AttributeError, match=r"TensorFlow backend.*keras\.distribution"):
            tf_optzoo.distribute.MultiWorkerMirroredStrategy()
