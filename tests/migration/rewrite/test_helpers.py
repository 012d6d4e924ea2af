"""Each helper, alone with what it asks for, in a process of its own."""

import builtins
import re
import symtable

import pytest
from tf_optzoo_migration import migrate_source
from tf_optzoo_migration.rewrite import helper_module
from tf_optzoo_migration.rewrite.inlining import helpers

from ..running import last_value, run_program

START = "\nimport json, numpy as np, tensorflow.compat.v1 as tf\ntf.disable_v2_behavior()\n"
_VALUE = "tf.Session().run({})".format
_TAG = "tf.Summary.FromString(tf.Session().run({})).value[0].tag".format
# The helpers that no recorded program of legacy/ receives: an expression, and its value.
USES = {
    "_audio_summary": (_TAG("_audio_summary('a', tf.zeros([1, 4]), 8.0, 1)"), "a/audio"),
    "_image_summary": (_TAG("_image_summary('a', tf.zeros([1, 2, 2, 1]), 1)"), "a/image"),
    "_rolling_mean": ("_rolling_mean(np.arange(4), 2, 1).tolist()", [0, 0.5, 1.5, 2.5]),
    "_compare_ssim": ("_compare_ssim(np.eye(8), np.eye(8))", 1),
    "_image_dim_ordering": ("_image_dim_ordering()", "tf"),
    "_set_image_dim_ordering": (
        "_set_image_dim_ordering('th') or tf.keras.backend.image_data_format()",
        "channels_first",
    ),
    "_keras1_initializer": ("_keras1_initializer(lambda shape, name: shape)([2], 'float32')", [2]),
    "_normal": (f"round(float({_VALUE('_normal([99999], 2.0)')}.std()))", 2),
    "_uniform": (f"round(float({_VALUE('_uniform([99999], 2.0)')}.min()))", -2),
    "_name_scope_now": ("(s := tf.name_scope('a')).__enter__() and _name_scope_now()", "a"),
    "_padded_batch_and_drop_remainder": (
        "int("
        + _VALUE(
            "tf.data.Dataset.range(5).apply(_padded_batch_and_drop_remainder(2, [])).cardinality()"
        )
        + ")",
        2,
    ),
    "_TensorFlowLogger": ("_TensorFlowLogger.setLevel(40) or tf.get_logger().level", 40),
    "_with_old_members": ("vars(_with_old_members(tf.flags.FLAGS))['__parsed']", False),
    "_with_output_shape": (
        "_with_output_shape(tf.nn.conv2d_transpose(tf.placeholder('float', [None, 2, 2, 1]), "
        "tf.ones([1, 1, 1, 1]), [3, 2, 2, 1], 1)).shape.as_list()",
        [3, 2, 2, 1],
    ),
}


def alone(name):
    is_native = name == "_InstanceNormalization"  # Only TensorFlow 2 had Addons.
    return helper_module.with_helpers("", [name], is_native, uses_legacy_keras=True)


def globals_read(table):
    own = {
        each.get_name() for each in table.get_symbols() if each.is_global() and each.is_referenced()
    }
    return own.union(*map(globals_read, table.get_children()))


@pytest.mark.parametrize("name", helpers())
def test_a_helper_comes_with_every_name_that_it_reads(name):
    table = symtable.symtable(alone(name), name, "exec")
    bound = {
        each.get_name() for each in table.get_symbols() if each.is_assigned() or each.is_imported()
    }
    assert globals_read(table) - bound - set(dir(builtins)) == set()


@pytest.mark.slow
@pytest.mark.parametrize("name", helpers())
def test_a_helper_runs_alone(name):
    takes_nothing = re.search(rf"(?m)^def {name}\(\)", helpers()[name].source)
    use, value = USES.get(name, (f"{name}() is {name}" if takes_nothing else f"not {name}", False))
    assert last_value(run_program(f"{alone(name)}{START}print(json.dumps({use}))")) == value


@pytest.mark.slow
@pytest.mark.parametrize(
    ("program", "printed"),
    [
        (
            "w = tf.Variable([0.0, 0.0])\n"
            "o = tf.train.GradientDescentOptimizer(1)\n"
            "o = tf.contrib.estimator.clip_gradients_by_norm(o, 1)\n"
            "step, s = o.minimize(tf.reduce_sum(w * [30.0, 40.0])), tf.Session()\n"
            "s.run(w.initializer)\ns.run(step)\nprint(s.run(w).tolist())",
            [-0.6, -0.8],
        ),
        (
            "from tensorflow.python.data import Dataset\n"
            "print(tf.Session().run(Dataset.range(3, 5).make_one_shot_iterator().get_next()))",
            3,
        ),
        (
            "from tensorflow.python.ops import gen_nn_ops\n"
            "print(tf.Session().run(gen_nn_ops._relu_grad([2.0, 3.0], [1.0, 0.0])).tolist())",
            [2, 0],
        ),
        (
            "import keras\nNAME = 'adadelta'\n"
            "m = keras.Sequential([keras.layers.Dense(1, input_shape=(2,))])\n"
            "m.compile(optimizer=NAME, loss='mse')\nprint(keras.backend.get_value(m.optimizer.lr))",
            1,
        ),
        (
            "import glob, keras\nclass Board(keras.callbacks.TensorBoard):\n"
            "    def log(self):\n        self.writer = tf.summary.FileWriter('logs')\n"
            "        self._write_logs({'score': 2.5}, 1)\nBoard().log()\n"
            "events = list(tf.train.summary_iterator(glob.glob('logs/*')[0]))\n"
            "print(events[-1].summary.value[0].simple_value)",
            2.5,
        ),
        (
            "import keras, numpy as np\n"
            "m = keras.Sequential([keras.layers.Embedding(5, 2, name='words')])\n"
            "m.compile('sgd', 'mse')\n"
            "board = keras.callbacks.TensorBoard('logs', embeddings_freq=1)\n"
            "m.fit(np.ones((1, 1)), np.ones((1, 1, 2)), callbacks=[board], verbose=0)\n"
            "print(list(tf.train.load_variable('logs', 'words/embeddings').shape))",
            [5, 2],
        ),
    ],
)
def test_a_small_program_of_1_x_gives_its_value(program, printed):
    ported = migrate_source(f"import tensorflow as tf\n{program}\n", source_version="1.15")
    assert last_value(run_program(ported.text)) == pytest.approx(printed)
