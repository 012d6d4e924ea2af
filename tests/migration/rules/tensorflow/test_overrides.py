"""Overrides of private methods."""

from tf_optzoo_migration import migrate_source

from ...porting import IMPORT


def test_an_override_that_is_no_longer_called_is_reported():
    text = f"{IMPORT}class A(tf.layers.Dense):\n    def _eager_add_metric(self): pass\n"
    findings = migrate_source(text, source_version="1.15").findings
    assert [f.line for f in findings if (f.level, f.code) == ("check", "private-method")] == [3]
