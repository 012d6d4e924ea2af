"""Overrides of private methods."""

from tf_optzoo_migration import migrate_source

from ...porting import IMPORT, port_twice


def test_an_override_that_is_no_longer_called_is_reported():
    text = f"{IMPORT}class A(tf.layers.Dense):\n    def _eager_add_metric(self): pass\n"
    findings = migrate_source(text, source_version="1.15").findings
    assert [f.line for f in findings if (f.level, f.code) == ("check", "private-method")] == [3]


def test_an_override_beside_an_import_of_compat_gains_its_parameters():
    text = (
        "import tensorflow.compat.v1 as tf\nclass A(tf.layers.BatchNormalization):\n"
        "    def _moments(self, inputs, reduction_axes, keep_dims): pass\n"
    )
    assert "keep_dims, mask=None)" in port_twice(text)
