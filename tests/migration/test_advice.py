"""For each kind of manual finding: do what it says, port again, and run the result."""

import json
import re
from pathlib import Path

import pytest
from tf_optzoo_migration import migrate_source
from tf_optzoo_migration.cli import main

from .running import assert_same, last_value, run_programs

START = "import json\nimport numpy as np\nimport tensorflow as tf\n"
END = "\nprint(json.dumps(np.asarray(y).tolist()))\n"
STEP = "w = tf.Variable([1.0])\no.apply_gradients([(tf.ones(1), w)])\ny = w"
OLD_SUBCLASS = "def get_updates(self, loss, params): pass"
NEW_SUBCLASS = "def update_step(self, gradient, weight, rate): weight.assign_sub(rate * gradient)"
ADDONS = "import tensorflow_addons as tfa\no = tfa.optimizers.SGDW(0.0, 0.5)\n"
FLAGS = "tf.app.flags.DEFINE_float('a', 1.0, '')\nFLAGS = tf.app.flags.FLAGS\n"
GIVE_TRAINING = "drop = tf.keras.layers.Dropout(0.5)\ny = drop(tf.ones(1), False)"

# The finding's code, its advice, the program, its options, the edit or new options, and the result.
CASES = [
    (
        "arguments",
        "*args hides them",
        "y = tf.concat(*[0, [[1], [2]]])",
        {"source_version": "0.12"},
        ("*[0, [[1], [2]]]", "0, [[1], [2]]"),
        [1, 2],
    ),
    (
        "flags",
        "set each flag as an attribute",
        f"{FLAGS}FLAGS.__dict__['__flags'] = {{'a': 2.0}}\ny = FLAGS.__flags['a']",
        {"source_version": "0.12"},
        ("__dict__['__flags'] = {'a': 2.0}", "a = 2.0"),
        2,
    ),
    ("keras-2", "pass --keras 2", GIVE_TRAINING, {"keras": "3"}, {"keras": "2"}, [1]),
    (
        "keras-2",
        "rewrite it for Keras 3, which",
        ADDONS + GIVE_TRAINING,
        {},
        ("False", "training=False"),
        [1],
    ),
    ("keras-2", "pass --keras 3", ADDONS + STEP, {"keras": "2"}, {"keras": "3"}, [0.5]),
    (
        "keras-decay",
        "in a schedule",
        "s = tf.keras.optimizers.schedules\n"
        f"o = tf.keras.optimizers.SGD(s.ExponentialDecay(0.5, 1, 1.0), decay=0.1)\n{STEP}",
        {},
        ("ExponentialDecay(0.5, 1, 1.0), decay=0.1", "InverseTimeDecay(0.5, 1, 0.1)"),
        [0.5],
    ),
    (
        "keras-subclass",
        "update_step()",
        f"class O(tf.keras.optimizers.Optimizer):\n    {OLD_SUBCLASS}\no = O(0.25)\n{STEP}",
        {},
        (OLD_SUBCLASS, NEW_SUBCLASS),
        [0.75],
    ),
    (
        "needs-graph",
        "--target compat",
        "y = tf.Session().run(tf.neg(1))",
        {"target": "native"},
        {"target": "compat"},
        -1,
    ),
    (
        "python2",
        "write the text as bytes",
        "f = open('log', 'wb')\nf.write('a')\nf.write(b'b')\ny = f.tell()",
        {"python": "2"},
        ("write('a')", "write(b'a')"),
        2,
    ),
    ("removed", "Write -np.inf", "y = np.exp(np.NINF)", {}, ("np.NINF", "-np.inf"), 0),
    (
        "unknown-keyword",
        "did you mean reduction_indices?",
        "y = tf.reduce_sum([[1, 2]], reduction_indeces=1)",
        {"source_version": "1.15"},
        ("indeces", "indices"),
        [3],
    ),
]
# The finding's code, its advice, a cell, and the cell after the edit.
CELLS = [
    ("magic", "delete this line", "%tensorflow_version 1.x\ny = tf.neg(1)", "y = tf.neg(1)"),
    ("unparsed-cell", "neither Python 3 nor 2", "y = tf.neg(1", "y = tf.neg(1)"),
]


def manual(migration):
    return [(f.code, f.message) for f in migration.findings if f.level == "manual"]


def followed(code, advice, program, options, remedy):
    text = START + program + END
    assert any(c == code and advice in said for c, said in manual(migrate_source(text, **options)))
    if isinstance(remedy, dict):
        ported = migrate_source(text, **remedy)
    else:
        ported = migrate_source(text.replace(*remedy), **options)
    assert manual(ported) == []
    return ported.text


def followed_in_notebook(code, advice, before, after, path, capsys):
    for cell, status in ((before, 1), (after, 0)):
        cells = [{"cell_type": "code", "source": source} for source in (START, cell, END)]
        path.write_text(json.dumps({"cells": cells}))
        assert main([str(path), "--write"]) == status
        assert bool(re.search(rf"manual \[{code}\] .*{advice}", capsys.readouterr().out)) == status
    return "".join("".join(cell["source"]) for cell in json.loads(path.read_text())["cells"])


def test_every_manual_kind_has_a_case():
    sources = (Path(__file__).parents[2] / "migration").rglob("*.py")
    text = "".join(path.read_text(encoding="utf-8") for path in sources)
    kinds = set(re.findall(r'"manual",\s+"([\w-]+)"', text))
    assert kinds == {code for code, *_ in (*CASES, *CELLS)}


@pytest.mark.slow
def test_the_advice_gives_a_program_that_runs(tmp_path, capsys):
    programs = [followed(*case[:-1]) for case in CASES]
    programs += [followed_in_notebook(*cell, tmp_path / "a.ipynb", capsys) for cell in CELLS]
    outputs = run_programs(dict(enumerate(programs)))
    for index, expected in enumerate([case[-1] for case in CASES] + [-1] * len(CELLS)):
        assert_same(last_value(outputs[index]), expected, programs[index])
