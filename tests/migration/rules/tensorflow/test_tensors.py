"""Tests of a tensor's exact type."""

from tf_optzoo_migration import migrate_source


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
