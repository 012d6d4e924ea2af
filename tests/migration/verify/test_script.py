"""The one file that `--recorder` prints."""

import ast
import sys
from collections import Counter

from tf_optzoo_migration.cli import main
from tf_optzoo_migration.verify.script import recorder_script


def test_the_printed_recorder_stands_alone(capsys):
    assert main(["verify", "--recorder"]) == 0
    text = capsys.readouterr().out
    nodes = list(ast.walk(ast.parse(text)))
    imported = {node.names[0].name for node in nodes if isinstance(node, ast.Import)}
    assert imported - sys.stdlib_module_names == {"numpy"}
    # Python 2.7 would refuse the last two, and anything but ASCII.
    assert not any(
        isinstance(node, ast.ImportFrom | ast.JoinedStr | ast.AnnAssign) for node in nodes
    )
    assert text.isascii()


def test_no_module_hides_a_name_of_another():
    names = Counter()
    for node in ast.parse(recorder_script()).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names[node.name] += 1
        elif isinstance(node, ast.Assign):
            names.update(map(ast.unparse, node.targets))
    assert [name for name, count in names.items() if count > 1] == []
