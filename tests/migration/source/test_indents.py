"""Tabs among spaces."""

from tf_optzoo_migration import migrate_source


def test_a_tab_in_a_block_of_spaces_is_ported():
    text = "def f():\n  for i in [1]:\n\t  x = '''\n\t'''\n  yield x\n  raise StopIteration\n"
    names = {}
    exec(migrate_source(text).text, names)
    assert list(names["f"]()) == ["\n\t"]
