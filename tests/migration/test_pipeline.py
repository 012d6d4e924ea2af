"""`migrate_source`: its options, and the lines and fixed point of its result."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tf_optzoo_migration import migrate_source

from .porting import IMPORT, port_twice

FORMS = ["tf.mul({}, {})", "tf.div({}, {})", "tf.select({} > 0, a, {})", "({} % {})", "({} / {})"]
EXPRESSIONS = st.recursive(
    st.sampled_from(["a", "2", "-1.5", "tf.size(a)", "tf.to_int32(a)"]),
    lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner),
    max_leaves=6,
)


def test_lines_count_in_the_original_when_python_2_conversion_adds_an_import():
    findings = migrate_source(f"{IMPORT}print reduce(f, a)\nb = tf.mul(a, a)\n").findings
    assert [(f.line, f.column) for f in findings if f.code == "renamed"] == [(3, 5)]


def test_a_bad_option_is_named():
    with pytest.raises(ValueError, match=r"source_version.*'1\.4'"):
        migrate_source("", source_version="1.4")


@settings(max_examples=60, derandomize=True, deadline=None)
@given(EXPRESSIONS, st.sampled_from(["0.12", "1.15"]), st.sampled_from(["native", "compat"]))
def test_any_nesting_ports_in_one_run_and_keeps_its_comment(expression, version, target):
    text = port_twice(f"{IMPORT}b = {expression}  # é\n", source_version=version, target=target)
    assert text.endswith("  # é\n")
    assert "tf.mul(" not in text
