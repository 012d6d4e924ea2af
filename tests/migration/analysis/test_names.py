"""Names are followed through scopes and aliases."""

from tf_optzoo_migration import migrate_source

from ..porting import IMPORT, port_twice


def test_a_comprehension_does_not_hide_tensorflow():
    assert "disable_v2_behavior" in port_twice(f"{IMPORT}[tf for tf in 'ab']\ntf.Session()\n")


def test_a_module_that_slim_gave_away_is_found():
    text = "import tensorflow.contrib.slim as slim\nslim.variable_scope.variable_scope('a')\n"
    assert migrate_source(text).text.endswith("tf.variable_scope('a')\n")
