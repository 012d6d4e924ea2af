"""Which sources are too long or too deep, and which are not."""

import sys

import pytest
from tf_optzoo_migration import MigrationError, migrate_source

from ..porting import IMPORT


def branches(count):
    return "if a: pass\n" + "elif b: pass\n" * (count - 2) + "elif c: tf.neg(a)\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("def f(:\n", "line 1"),
        ("a = " + "(" * 5000 + ")" * 5000, "nested"),
        ("a = " + "+".join("b" * 50_000), "nested"),
        (IMPORT + " or ".join("b" * 50_000), "nested"),
        ("#" * 2_000_001, "limit"),
        ("a\0", "null bytes"),
    ],
    ids=["syntax", "brackets", "chain", "alternatives", "size", "null"],
)
def test_refusal(text, cause):
    with pytest.raises(MigrationError, match=cause):
        migrate_source(text)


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
