"""What only looks like old TensorFlow is left, and what is ported stays the kind that it was."""

import re
import sys

import pytest
from tf_optzoo_migration import MigrationError, migrate_source
from tf_optzoo_migration.catalog import api
from tf_optzoo_migration.cli import main
from tf_optzoo_migration.rewrite.inlining import helpers

IMPORTS = "import keras\nimport numpy as np\nimport tensorflow as tf\ntf.Session(np.ones(1))\n"
MEMBERS = {
    "ref": "ref()",
    "tostring": "tostring()",
    "pack": "pack(); tf.TensorArray",
    "fit": "fit(a, nb_epoch=1)",
    "compile": "compile('adadelta')",
}


def port(code, version="0.12"):
    result = migrate_source(IMPORTS + code + "\n", source_version=version)
    assert migrate_source(result.text, source_version=version).text == result.text
    return result.text, {(finding.level, finding.code) for finding in result.findings}


@pytest.mark.parametrize(("name", "use"), MEMBERS.items())
def test_a_member_is_ported_by_its_owner_or_reported(name, use):
    own, doubt = f"class Own:\n    def {name}(self): pass\n", ("check", "unknown-receiver")
    text, findings = port(f"{own}x = Own()\nx.{use}")
    assert text.endswith(f"x.{use}\n")
    assert doubt not in findings
    text, findings = port(f"{own}def f(x): x.{use}")
    assert text.endswith(f"x.{use}\n")
    assert doubt in findings
    text, findings = port(f"def f(x): x.{use}")
    assert not text.endswith(f"x.{use}\n")
    assert doubt in findings


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("tf.Variable(1).ref()", "._ref()"),
        ("a = np.ones(2)\na.tostring()", "a.tobytes()"),
        ("m = keras.Sequential()\nm.fit(a, nb_epoch=1)", "m.fit(a, epochs=1)"),
        ("import re\nre.compile('adadelta')", "re.compile('adadelta')"),
        ("class A: pass\nvars(A())['__flags']", "vars(A())['__flags']"),
        ("def f(a): a.__dict__['__flags']", "_with_old_members(a).__dict__['__flags']"),
        ("def f(a): a._parse_flags()", "_with_old_members(a)._parse_flags()"),
    ],
)
def test_a_known_owner_leaves_no_doubt(before, after):
    text, findings = port(before)
    assert text.endswith(after + "\n")
    assert ("check", "unknown-receiver") not in findings


def test_a_class_stays_a_class():
    renames = api.table("renames")
    rows = renames["functions"] | renames["addons"] | renames["only_0.12"]
    classes = [new for old, new in rows.items() if re.search(r"\._?[A-Z]\w+$", old)]
    names = ["_" + new.removeprefix("inline.") for new in classes if new.startswith("inline.")]
    assert len(names) > 15
    assert [n for n in names if not re.search("^class ", helpers()[n].source, re.M)] == []


@pytest.mark.parametrize(
    "code",
    ["Cell = tf.contrib.rnn.GridLSTMCell", "crf = tf.contrib.crf\nuse(crf)"],
    ids=["class", "module"],
)
def test_an_alias_that_cannot_be_ported_is_left_and_reported(code):
    text, findings = port(code, "1.15")
    assert text.endswith(code + "\n")
    assert ("manual", "removed") in findings


def test_an_alias_that_nothing_needs_is_removed():
    text, findings = port("crf = tf.contrib.crf\ncrf.viterbi_decode(a, b)", "1.15")
    assert "crf =" not in text
    assert ("manual", "removed") not in findings


def test_packages_come_from_what_was_ported_and_not_from_comments():
    start = "import scipy.misc\nimport tensorflow as tf\n"
    assert migrate_source(f"{start}tf.neg(a)  # We gave up tf_slim.\n").packages == ()
    assert migrate_source(f"{start}scipy.misc.imread(a)\n").packages == ("pillow",)
    assert migrate_source(f"{start}tf.contrib.slim.conv2d(a)\n").packages == ("tf_keras", "tf_slim")


def branches(count):
    return "if a: pass\n" + "elif b: pass\n" * (count - 2) + "elif c: tf.neg(a)\n"


@pytest.mark.parametrize(
    "code",
    [
        branches(120),
        "tf.neg(" + "'a' " * 400 + ")\n",
        pytest.param(branches(1000), marks=pytest.mark.slow),
        pytest.param("tf.neg(" + "'a' " * 3000 + ")\n", marks=pytest.mark.slow),
    ],
    ids=["branches", "strings", "most branches", "most strings"],
)
def test_long_flat_code_is_ported(code):
    text, limit = "import tensorflow as tf\n" + code, sys.getrecursionlimit()
    assert migrate_source(text).text == text.replace("neg", "negative")
    assert sys.getrecursionlimit() == limit


def test_too_many_branches_are_refused():
    with pytest.raises(MigrationError, match="1,000 branches"):
        migrate_source(branches(1001))


def test_scripts_are_found_by_their_first_line(tmp_path):
    code = "import tensorflow as tf\ntf.neg(a)\n"
    script = f"#!/usr/bin/env python2.7\n{code}"
    left = {"run.sh": f"#!/bin/sh\n{code}", "a.py.bak": script, "app": script + "\0"}
    for name, text in (left | {"train": script, "viewer.pyw": code}).items():
        (tmp_path / name).write_text(text)
    assert main([str(tmp_path), "--write"]) == 0
    ported = code.replace("neg", "negative")
    done = {"train": f"#!/usr/bin/env python3\n{ported}", "viewer.pyw": ported}
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == left | done
