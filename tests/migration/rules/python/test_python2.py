"""Which divisions may have been Python 2's."""

from tf_optzoo_migration import migrate_source

from ...porting import IMPORT


def test_divisions_of_what_is_plainly_no_integer_are_not_reported():
    text = f"{IMPORT}a = total_loss / steps + int(len(b) / 2) + c / d + tf.tanh(e) / count\n"
    assert migrate_source(text, source_version="1.15").findings == ()
