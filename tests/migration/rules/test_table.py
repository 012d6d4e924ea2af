"""Before and after, what must not change, and what must be reported."""

import pytest
from tf_optzoo_migration import migrate_source

from ..porting import IMPORT, port_twice

SCHEDULE = "tf.keras.optimizers.schedules.InverseTimeDecay"
REWRITES = [
    (
        "auto",
        "tf.reduce_sum(tf.mul(a, b), reduction_indices=1)",
        "tf.reduce_sum(tf.multiply(a, b), axis=1)",
    ),
    ("auto", "tf.inv(tf.batch_matrix_inverse(a))", "tf.math.reciprocal(tf.linalg.inv(a))"),
    ("auto", "tf.image.per_image_whitening(a)", "tf.image.per_image_standardization(a)"),
    ("auto", "tf.listdiff(a, b)", "tf.compat.v1.setdiff1d(a, b)"),
    (
        "auto",
        "tf.concat(\n    1,  # axis\n    xs,\n)",
        "tf.concat(\n    axis=1,  # axis\n    values=xs,\n)",
    ),
    ("0.12", "tf.concat(first(), second())", "tf.concat(axis=first(), values=second())"),
    ("0.12", "tf.concat(xs, axis=1)", "tf.concat(xs, axis=1)"),
    (
        "0.12",
        "tf.image.resize_images(a, 32, 64)",
        "tf.compat.v1.image.resize_images(a, size=[32, 64])",
    ),
    ("0.12", "tf.select(a < 1, a * a, b)", "tf.where(a < 1, a * a, b)"),
    ("0.12", "tf.select(done, a, b)", "tf.raw_ops.Select(condition=done, x=a, y=b)"),
    ("0.12", "tf.shape(a)[0] // 2 + len(b) % 3", "tf.shape(a)[0] // 2 + len(b) % 3"),
    ("0.12", "tf.tanh(a) % (b + 1)", "tf.truncatemod(tf.tanh(a), b + 1)"),
    ("0.12", "'%d' % tf.size(a)", "'%d' % tf.size(a)"),
    ("0.12", "with tf.op_scope([a], name, 'l2'): pass", "with tf.name_scope(name or 'l2'): pass"),
    ("1.15", "with tf.name_scope(name, 'l2', [a]): pass", "with tf.name_scope(name or 'l2'): pass"),
    ("1.15", "tf.nn.dropout(a, 0.9)", "tf.nn.dropout(a, rate=0.1)"),
    ("1.15", "tf.nn.dropout(a, p if b else 1)", "tf.nn.dropout(a, rate=1 - (p if b else 1))"),
    ("1.15", "tf.nn.dropout(a, keep_prob=1 - p)", "tf.nn.dropout(a, rate=p)"),
    ("1.15", "tf.random_normal_initializer()", "tf.random_normal_initializer(stddev=1.0)"),
    ("1.15", "map(tf.to_float, xs)", "map(tf.compat.v1.to_float, xs)"),
    (
        "1.15",
        "partial(tf.reduce_sum, keep_dims=True)",
        "partial(tf.compat.v1.reduce_sum, keep_dims=True)",
    ),
    ("1.15", "tf.gfile.Exists(filename=a)", "tf.io.gfile.exists(path=a)"),
    (
        "1.15",
        "tf.nn.softmax_cross_entropy_with_logits(labels=a, logits=b)",
        "tf.nn.softmax_cross_entropy_with_logits(labels=tf.stop_gradient(a), logits=b)",
    ),
    (
        "auto",
        "tf.keras.optimizers.legacy.Adam(lr=0.1)",
        "tf.keras.optimizers.Adam(learning_rate=0.1)",
    ),
    (
        "auto",
        "tf.keras.optimizers.SGD(lr=a, decay=b)",
        f"tf.keras.optimizers.SGD(learning_rate={SCHEDULE}(a, decay_steps=1, decay_rate=b))",
    ),
    (
        "2",
        "tf.keras.optimizers.SGD(a, decay=b)",
        f"tf.keras.optimizers.SGD({SCHEDULE}(a, decay_steps=1, decay_rate=b))",
    ),
    (
        "2",
        "optimizer = tf.keras.optimizers.Adam()\nprint(optimizer.lr, options.lr)",
        "optimizer = tf.keras.optimizers.Adam()\nprint(optimizer.learning_rate, options.lr)",
    ),
    ("0.12", "tf.TensorArray\nb = tf.tanh(b.pack())", "tf.TensorArray\nb = tf.tanh(b.stack())"),
    ("0.12", "f'{tf.neg(a)} é {tf.neg(b)}'", "f'{tf.negative(a)} é {tf.negative(b)}'"),
    ("0.12", "f'''\n  {tf.neg(a)}'''", "f'''\n  {tf.negative(a)}'''"),
    ("0.12", "[tf.neg(a) for tf in tf.neg(b)]", "[tf.neg(a) for tf in tf.negative(b)]"),
]

# Deprecated spellings that compat.v1 still takes, and the current ones that it takes too.
CURRENT_SPELLINGS = [
    ("tf.reduce_max(a, reduction_indices=1, keep_dims=b)", "tf.reduce_max(a, axis=1, keepdims=b)"),
    (
        "tf.arg_max(tf.expand_dims(a, dim=0), dimension=1)",
        "tf.argmax(tf.expand_dims(a, axis=0), axis=1)",
    ),
    (
        "tf.squeeze(tf.nn.softmax(a, dim=0), squeeze_dims=b)",
        "tf.squeeze(tf.nn.softmax(a, axis=0), axis=b)",
    ),
    (
        "tf.initialize_variables(tf.all_variables())",
        "tf.variables_initializer(tf.global_variables())",
    ),
    ("tf.GraphKeys.VARIABLES", "tf.GraphKeys.GLOBAL_VARIABLES"),
    (
        "tf.to_float(tf.log(tf.random_normal(a)))",
        "tf.cast(tf.math.log(tf.random.normal(a)), tf.float32)",
    ),
    ("tf.nn.dropout(a, keep)", "tf.nn.dropout(a, rate=1 - keep)"),
    ("tf.op_scope([a], b, 'c')", "tf.name_scope(values=[a], name=b, default_name='c')"),
    ("tf.gfile.Exists(a)", "tf.io.gfile.exists(a)"),
]
FILES = [
    (
        "import keras\nkeras.models.experimental.SharpnessAwareMinimization(model, rho=0.1)\n",
        "import keras\nimport tf_optzoo\ntf_optzoo.SharpnessAwareMinimization(model, rho=0.1)\n",
    ),
    (
        "from tensorflow.keras.models.experimental import SharpnessAwareMinimization as S\nS(m)\n",
        "from tf_optzoo import SharpnessAwareMinimization as S\nS(m)\n",
    ),
    (
        "from collections import OrderedDict, Sequence\nprint(OrderedDict, Sequence)\n",
        "from collections import OrderedDict\nfrom collections.abc import Sequence\n"
        "print(OrderedDict, Sequence)\n",
    ),
    ("import numpy\nnumpy.reshape(a, newshape=b)\n", "import numpy\nnumpy.reshape(a, b)\n"),
    ("import time\ntime.clock()\n", "import time\ntime.process_time()\n"),
    (
        f"try:\n    {IMPORT}except ImportError:\n    tf = None\ntf.Session()\n",
        "try:\n    import tensorflow.compat.v1 as tf\n    tf.disable_v2_behavior()\n"
        "except ImportError:\n    tf = None\ntf.Session()\n",
    ),
    (
        f"{IMPORT}tf.contrib.layers.l2_regularizer(0.1)\n",
        f"{IMPORT}import tf_slim as slim\nslim.l2_regularizer(0.1)\n",
    ),
    (
        "import tensorflow_addons as tfa\ntfa.optimizers.LAMB(lr=1)\n",
        "import tf_optzoo.addons as tfa\ntfa.optimizers.LAMB(learning_rate=1)\n",
    ),
    (
        "from tensorflow_addons.optimizers import Yogi\nYogi()\n",
        "from tf_optzoo.addons.optimizers import Yogi\nYogi()\n",
    ),
    (
        "from keras.optimizers import adam\nadam(lr=1)\n",
        "from keras.optimizers import Adam as adam\nadam(learning_rate=1)\n",
    ),
    (
        "from tensorflow import mul, tanh  # ops\nmul(1, 2)\n",
        "from tensorflow import tanh  # ops\nfrom tensorflow import multiply as mul\nmul(1, 2)\n",
    ),
    (
        "from tensorflow.python.ops import math_ops\nmath_ops.log(a)\ntf.neg(a)\n",
        f"{IMPORT}tf.math.log(a)\ntf.negative(a)\n",
    ),
    ("import numpy as np\nnp.zeros(2, np.float)\n", "import numpy as np\nnp.zeros(2, float)\n"),
    (
        "print 'a',\nfor i in xrange(len(a) / b): pass\n",
        "print('a', end=' ')\nfor i in range(len(a) // b): pass\n",
    ),
    ("if a:\n\tprint 1\n        print 2\n", "if a:\n        print(1)\n        print(2)\n"),
    (
        "from __future__ import division\nprint 1 / 2\n",
        "from __future__ import division\nprint(1 / 2)\n",
    ),
    (
        "def f():\n    import tensorflow as tf\n    return tf.Session()\n",
        "def f():\n    import tensorflow.compat.v1 as tf\n"
        "    tf.disable_v2_behavior()\n    return tf.Session()\n",
    ),
    (
        "from ops import *\ntf.Session()\n",
        "from ops import *\nimport tensorflow.compat.v1 as tf\n"
        "tf.disable_v2_behavior()\ntf.Session()\n",
    ),
    (
        "import tensorflow.compat.v1 as tf\ntf.placeholder('float')\n",
        "import tensorflow.compat.v1 as tf\ntf.disable_v2_behavior()\ntf.placeholder('float')\n",
    ),
]
UNCHANGED = [
    "from keras.optimizers import legacy as legacy\n",
    "from keras.src.optimizers import adam\nadam.Adam()\n",
    "try:\n    from collections.abc import Set\n"
    "except ImportError:\n    from collections import Set\n",
    "import sys\nif sys.version_info < (3,):\n    limit = sys.maxint\n",
    IMPORT
    + "from tensorflow.python.ops import math_ops\nmath_ops.is_nan(a)\ntf.random.set_seed(1)\n",
    IMPORT
    + "from tensorflow.python.framework import convert_to_constants\ntf.Graph()\ntf.function\n",
    "import tensorflow.compat.v1 as tf\ntf.reduce_sum(a, keep_dims=True)\n",
    "import keras\nx = keras.Input((2,))\nkeras.ops.relu(x)\nm.save_weights(a + '.weights.h5')\n",
    "def weight(tf):\n    return tf.mul(2)\n",
    "import torch\ntorch.mul(a, b).neg()\n",
    "import term_frequency as tf\ntf.mul(a, b)\n",
    IMPORT + "# tf.mul(a, b)\ntext = 'tf.mul(a, b)'\n",
    IMPORT + "tf.nn.dropout(a, 0.1) + tf.where(a, b, c) + 1 / 2\n",
    IMPORT + "tf.random.set_seed(1)\ntf.summary.scalar('a', 1)\ntf.compat.v1.logging.info('a')\n",
    IMPORT + "tf.keras.optimizers.Adam(0.1)\ntf.GradientTape()\ntf.data.Dataset.range(3)\n",
    "from six.moves import xrange\nxrange(1 / 2)\n",
]
REPORTS = [
    ("0.12", "tf.train.ProximalAdagradOptimizer(0.1)", "check", "lost the sign"),
    ("0.12", "tf.train.AdadeltaOptimizer().minimize(tf.gather(a, b))", "check", "on an embedding"),
    ("1.15", "import keras; keras.optimizers.Adam()", "check", "first step"),
    ("2", "import numpy as np; np.find_common_type(a)", "manual", "is gone"),
    ("2", "import numpy as np; np.corrcoef(a, ddof=1)", "manual", "no longer has ddof"),
    ("2", "import platform; platform.linux_distribution()", "manual", "is gone"),
    ("2", "from tensorflow.python.ops.math_ops import absent; absent()", "manual", "is gone"),
    ("2", "tf.keras.layers.Dense(2, activaton='relu')", "manual", "did you mean activation?"),
    ("1.15", "tf.keras.layers.Highway(2)", "manual", "Neither Keras 3 nor tf_keras"),
    ("2", "tf.keras.layers.experimental.preprocessing.StringLookup()", "check", "took index 0"),
    ("1.15", "steps = len(rows) / batch_size", "check", "--python 2"),
    ("auto", "tf.reduce_sum(a, reduction_indeces=1)", "manual", "did you mean reduction_indices?"),
    ("0.12", "tf.reduce_summ(a)", "manual", "did you mean tf.reduce_sum?"),
    ("0.12", "tf.concat(*arguments)", "manual", "*args hides them"),
    ("auto", "tf.Session().run(apply(tf.concat))", "check", "passed around"),
    ("0.12", "tf.floordiv(a, b)", "check", "truncated"),
    ("0.12", "half = 5 / 2", "check", "--python 2"),
    ("1.15", "assert tf.__version__.startswith('1.')", "check", "the other way"),
    ("1.15", "tf.nn.embedding_lookup(a, b)", "check", "shards"),
    ("1.15", "tf.contrib.opt.AddSignOptimizer()", "manual", "Old optimizers in Keras 3"),
    ("auto", "tf.Session().run(tf.concat(a, b))", "check", "pass --from"),
    ("auto", "tf.Session().run(tf.nn.nce_loss(w, b, c, d, 1, 2))", "check", "pass --from"),
    ("auto", "tf.nn.dropout(a, 0.9)", "check", "pass --from"),
    ("auto", "tf.nn.sigmoid_cross_entropy_with_logits(a, b)", "check", "pass --from"),
    ("2", "import tensorflow_addons as tfa; tfa.layers.Maxout(2)", "manual", "no equal"),
]


@pytest.mark.parametrize(("version", "before", "after"), REWRITES)
def test_rewrite(version, before, after):
    assert port_twice(f"{IMPORT}{before}\n", source_version=version) == f"{IMPORT}{after}\n"


@pytest.mark.parametrize(("before", "after"), CURRENT_SPELLINGS)
@pytest.mark.parametrize("version", ["0.12", "1.15"])
def test_graph_code_gets_current_spellings(version, before, after):
    ported = port_twice(f"{IMPORT}{before}\n", source_version=version, target="compat")
    assert ported.splitlines()[-1] == after


@pytest.mark.parametrize(("before", "after"), FILES)
def test_whole_file(before, after):
    assert port_twice(before) == after


@pytest.mark.parametrize("text", UNCHANGED)
def test_unchanged(text):
    assert migrate_source(text).text == text


@pytest.mark.parametrize(("version", "code", "level", "words"), REPORTS)
def test_report(version, code, level, words):
    findings = migrate_source(f"{IMPORT}{code}\n", source_version=version).findings
    assert [f.line for f in findings if f.level == level and words in f.message][:1] == [2]
