"""Generators that raise StopIteration."""

from tf_optzoo_migration import migrate_source


def test_a_generator_that_raises_its_end_returns():
    names = {}
    exec(migrate_source("def f():\n    yield 1\n    raise StopIteration()\n").text, names)
    assert list(names["f"]()) == [1]
