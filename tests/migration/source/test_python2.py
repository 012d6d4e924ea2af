"""Telling Python 2 from Python 3."""

from tf_optzoo_migration import migrate_source


def test_a_shift_of_something_called_print_is_python_3():
    text = "print: int = 8\nresult = print >> 1\n"
    assert migrate_source(text).text == text
