"""The helpers and packages that a ported file receives."""

from tf_optzoo_migration import migrate_source

from ..porting import IMPORT, port_twice


def test_the_early_switch_to_eager_execution_is_kept():
    text = f"{IMPORT}import tensorflow.contrib.eager as tfe\ntfe.enable_eager_execution()\n"
    assert port_twice(text).endswith("tf.disable_v2_behavior()\ntf.enable_eager_execution()\n")


def test_a_helper_never_replaces_the_programs_own_name():
    ported = port_twice(f"{IMPORT}_concat = 1\nuse(tf.concat, tf.pack)\n")
    assert ported.endswith("_concat = 1\nuse(_concat_ported, tf.stack)\n")
    assert "def _concat_ported(" in ported


def test_packages_come_from_what_was_ported_and_not_from_comments():
    start = "import scipy.misc\nimport tensorflow as tf\n"
    assert migrate_source(f"{start}tf.neg(a)  # We gave up tf_slim.\n").packages == ()
    assert migrate_source(f"{start}scipy.misc.imread(a)\n").packages == ("pillow",)
    assert migrate_source(f"{start}tf.contrib.slim.conv2d(a)\n").packages == ("tf_keras", "tf_slim")
