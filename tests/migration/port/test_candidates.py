"""What a run showed decides the rewrite."""

from pathlib import Path

import pytest
from tf_optzoo_migration.porting.candidates import candidates

from ..porting import IMPORT, tree
from ..running import last_value, run_program

DENSE = "import tensorflow as tf\ntf.keras.layers.Dense(1)\n"


def found(root, files, tensorflow="1.4.1", is_graph=True, **facts):
    original = {"python": [3, 6], "tensorflow": tensorflow, "keras": None, "packages": {}}
    original |= {"divisions": {}, "ran": {"a.py": [1]}, "updates": [{"steps": [1] * is_graph}]}
    return candidates(tree(root, files), root / "out", original | facts)


def text_of(candidate):
    return candidate.texts.get(Path("a.py"), b"").decode()


def test_a_division_is_ported_by_the_types_that_it_met(tmp_path):
    text = f"{IMPORT}def f(loss, n, m):\n    print loss / (n / m)\n    m /= n\n    return n / m\n"
    seen = {"a.py": [True, False, False, None]}
    ported = text_of(found(tmp_path, {"a.py": text}, python=[2, 7], divisions=seen)[-1])
    assert ported.endswith("print(_divide(loss, n / m))\n    m /= n\n    return _divide(n, m)\n")


@pytest.mark.parametrize(("tensorflow", "rate"), [("1.4.1", "rate=0.1"), ("2.3.0", "")])
def test_the_release_that_ran_settles_an_ambiguous_call(tmp_path, tensorflow, rate):
    port = found(tmp_path, {"a.py": f"{IMPORT}tf.nn.dropout(x, 0.9)\n"}, tensorflow, False)[-1]
    assert rate in text_of(port) and bool(text_of(port)) == bool(rate)
    assert not [finding for _, finding in port.findings() if finding.is_guess]


@pytest.mark.parametrize(("release", "is_nearest"), [("6.2.0", True), ("7.0.0", False)])
def test_a_library_s_old_default_comes_back_only_if_the_run_had_it(tmp_path, release, is_nearest):
    files = {"a.py": "from PIL import Image\nImage.open(a).resize(b)\n"}
    port = found(tmp_path, files, packages={"pillow": {"release": release}})[-1]
    assert ("NEAREST" in text_of(port)) == is_nearest


def test_the_most_current_port_comes_first(tmp_path):
    ports = found(tmp_path, {"a.py": DENSE}, "1.15.5")
    names = ["native TensorFlow and Keras 3", "native TensorFlow and tf_keras"]
    assert [each.name for each in ports] == [*names, "tf.compat.v1 and tf_keras"]
    assert not any(each.obstacle for each in ports)


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (f"{IMPORT}tf.Session()\n", "b.py:2: tf.Session needs graph mode"),
        ("import keras\nkeras.layers.LSTM(2)\n", "b.py:2, which did not run"),
    ],
)
def test_code_that_did_not_run_may_stand_in_the_way(tmp_path, other, words):
    ports = found(tmp_path, {"a.py": DENSE, "b.py": other}, keras="2.2.4")
    assert ports[0].obstacle.startswith(words)
    assert not ports[-1].obstacle


@pytest.mark.slow
@pytest.mark.parametrize(("release", "fused"), [("1.3.0", 0), ("1.4.1", 2)])
def test_batch_normalization_was_not_fused_before_1_4(tmp_path, release, fused):
    text = (
        f"{IMPORT}x, slim = tf.ones([2, 2, 2, 2]), tf.contrib.slim\n"
        "slim.conv2d(x, 1, 1, normalizer_fn=slim.batch_norm)\ntf.layers.batch_normalization(x)\n"
        "print(sum('FusedBatch' in op.type for op in x.graph.get_operations()))\n"
    )
    ported = text_of(found(tmp_path, {"a.py": text}, release)[-1])
    assert last_value(run_program(ported)) == fused


def test_the_names_that_numpy_1_26_lacks_are_ported(tmp_path):
    files = {"a.py": "import numpy as np\nnp.ones(1, np.bool).astype(np.long)\n"}
    port = found(tmp_path, files, packages={"numpy": {"release": "1.17.2"}})[-1]
    assert text_of(port).endswith("np.ones(1, bool).astype(int)\n")
