"""What old Keras, NumPy and PyYAML let pass, and their successors refuse."""

import subprocess
import sys

import pytest
from tf_optzoo_migration import migrate_source
from tf_optzoo_migration.cli import main

LAYER = """from keras.layers import Layer
class Shift(Layer):
    def build(self, shape):
        self.bias = {}
    def call(self, x):
        return x + self.bias if self.bias else x
"""


@pytest.mark.parametrize("shape", ["shape=(3,)", "(3,)"])
def test_the_shape_of_the_batch_wins(shape):
    text = f"from keras.layers import Input\nInput({shape}, batch_shape=(2, 4))\n"
    assert migrate_source(text, source_version="1.15").text.endswith("(batch_shape=(2, 4))\n")


@pytest.mark.parametrize(("value", "is_weight"), [("self.add_weight('b')", True), ("0.0", False)])
def test_a_weight_is_true_whatever_it_holds(value, is_weight):
    ported = migrate_source(LAYER.format(value), source_version="1.15").text
    assert ("if self.bias is not None else" in ported) == is_weight


def test_yaml_gets_a_loader():
    pytest.importorskip("yaml")
    names = {}
    exec(migrate_source("import os, yaml\nsizes = yaml.load('a: [1]')\n").text, names)
    assert names["sizes"] == {"a": [1]}


@pytest.mark.parametrize(
    "text",
    [
        "import yaml\nyaml.load(a, yaml.SafeLoader)\n",
        "import ruamel.yaml as yaml\nyaml.load(a)\n",
        "yaml = YAML()\nyaml.load(a)\n",
    ],
)
def test_other_loads_are_left(text):
    assert migrate_source(text).text == text


def test_a_name_given_to_the_base_class_by_position_needs_keras_2():
    text = (
        "import tensorflow as tf\nclass Net(tf.keras.Model):\n"
        "    def __init__(self):\n        super().__init__({}'net')\n"
    )
    assert "tf_keras" in migrate_source(text.format("")).packages
    assert "tf_keras" not in migrate_source(text.format("name=")).packages


def test_an_item_is_set_from_a_prediction_of_one_value():
    text = (
        "import numpy as np\nfrom keras import backend\ndef fill(model):\n"
        "    table = np.zeros((2, 1))\n    value = model.predict(0)\n"
        "    table[0][0] = 2 * value\n    table[1] = value\n    return table.tolist()\n"
    )
    ported = migrate_source(text, source_version="1.15").text
    assert "table[0][0] = np.squeeze(2 * value)\n    table[1] = value\n" in ported
    assert migrate_source(ported, source_version="1.15").text == ported


ONE_VALUE = """import numpy as np
def one(): return np.full((1, 1), 2.0), np.ones(1)
class Model:
    def predict(self, x): return np.full((1, 1), 3.0)
    run = predict
# tf.constant(0.0, shape=[1])
first, second = np.empty((2, 2))
for step in range(2):
    first[step], second[step] = one()
total = 0
total += Model().run(0)
gain = Model().predict(0)
for step in range(2):
    gain = 0.5 * gain
    second[step] = gain
result = first.tolist(), second.tolist(), "%s %.1f" % ("a", total), float(Model().predict(0)[0])
"""


def test_an_array_of_one_value_serves_as_a_number():
    names = {}
    exec(migrate_source(ONE_VALUE, source_version="1.15").text, names)
    assert names["result"] == ([2, 2], [1.5, 0.75], "a 3.0", 3)
    assert migrate_source(ONE_VALUE, source_version="2").text == ONE_VALUE


def test_imgaug_finds_numpy_s_lists_of_types(tmp_path):
    (tmp_path / "imgaug.py").write_text("import numpy\nprint(len(numpy.sctypes['uint']))\n")
    ported = migrate_source("from imgaug import *\n").text
    assert migrate_source(ported).text == ported
    assert subprocess.check_output([sys.executable, "-c", ported], cwd=tmp_path, text=True) == "4\n"


def test_only_the_mend_goes_above_an_early_import_of_imgaug():
    text = migrate_source(
        "import imgaug\nimport tensorflow as tf\ntf.scalar_summary('a', 1)\n"
    ).text
    parts = "\n_mend_imgaug()", "\nimport imgaug", "\nimport tensorflow", "\ndef _scalar_summary"
    assert sorted(parts, key=text.index) == list(parts)


def test_tflearn_is_mended_before_it_is_imported():
    ported = migrate_source("import tensorflow as tf\nimport tflearn\ntf.Session()\n")
    assert ported.text.index("\n_mend_tflearn()") < ported.text.index("\nimport tflearn")
    assert "tflearn" in ported.packages
    assert migrate_source(ported.text).text == ported.text


def test_a_package_that_ended_with_old_keras_is_named():
    findings = migrate_source("from keras_contrib.layers import CRF\n").findings
    assert [(finding.level, finding.code) for finding in findings] == [("check", "import")]


def test_modules_that_came_with_a_star_import_are_imported():
    text = "from keras.layers.core import *\nos = 1\ny = K.sum(np.ones(os.real))\n"
    ported = migrate_source(text, source_version="1.15").text
    assert "from tf_keras import backend as K\n" in ported
    assert "import numpy as np\n" in ported
    assert migrate_source(ported).text == ported


def test_a_module_that_slim_gave_away_is_found():
    text = "import tensorflow.contrib.slim as slim\nslim.variable_scope.variable_scope('a')\n"
    assert migrate_source(text).text.endswith("tf.variable_scope('a')\n")


def test_the_copied_mnist_reader_reads_a_number():
    text = "import numpy\ndef _read32(data):\n    return numpy.frombuffer(data, dtype='>u4')\n"
    names = {}
    exec(migrate_source(text).text, names)
    assert range(names["_read32"](b"\0\0\1\0")) == range(256)


def test_a_sample_of_transitions_becomes_an_array_of_objects():
    text = (
        "import random, numpy as np\nrows = random.sample([(np.ones(2), 1.0)] * 3, 2)\n"
        "shape = np.array(rows).shape\n"
    )
    names = {}
    exec(migrate_source(text, source_version="1.15").text, names)
    assert names["shape"] == (2, 2)


def test_any_model_may_be_renamed_and_a_queue_no_longer_polls():
    text = (
        "from keras.utils import GeneratorEnqueuer\ncritic.name = 'critic'\n"
        "GeneratorEnqueuer(batches(), wait_time=0.01)\n"
    )
    ported = migrate_source(text, source_version="1.15").text
    assert "\n_allow_setting_weights_and_names()\n" in ported
    assert ported.endswith("GeneratorEnqueuer(batches())\n")


@pytest.mark.parametrize(
    ("pin", "words"),
    [(">=2.0", "check [numbers-changed]"), ("==2.1.0", "_keep_huber_by_value"), ("==2.4.0", "")],
)
def test_a_summed_huber_loss_depends_on_the_release(tmp_path, capsys, pin, words):
    (tmp_path / "requirements.txt").write_text(f"tensorflow{pin}\n")
    (tmp_path / "a.py").write_text(
        "import tensorflow as tf\ntf.keras.losses.Huber(reduction='sum')\n"
    )
    assert main([str(tmp_path), "--write"]) == 0
    found = [line for line in capsys.readouterr().out.splitlines() if "no mean" in line]
    assert [words in line for line in found] == [True] * bool(words)


def test_eager_code_asks_for_a_graph_s_tensor_by_a_function():
    text = (
        "import tensorflow as tf\ntf.GradientTape()\ntype(a) != tf.Tensor, type(a) is tf.Variable\n"
    )
    assert "not tf.is_symbolic_tensor(a), type(a) is tf.Variable" in migrate_source(text).text


def test_a_test_of_mixed_types_is_reported():
    text = "import tensorflow as tf\ntf.Session()\ntype(a) in (int, tf.Tensor)\n"
    ported = migrate_source(text)
    assert "type(a) in (int, tf.Tensor)" in ported.text
    assert [each.level for each in ported.findings if "isinstance" in each.message] == ["check"]
