"""The report's order and its escapes."""

from ..porting import OLD, run, tree, write


def test_control_characters_in_a_name_are_escaped(tmp_path, capsys):
    write(tmp_path / "a\x1b[2J\n.py")
    write(tmp_path / "b\x1b.py", "def (")
    assert run(tmp_path) == 2
    printed = "".join(capsys.readouterr())
    assert "\x1b" not in printed
    assert "a\\x1b[2J\\n.py:3:9: changed" in printed


def test_the_report_ends_with_what_to_do_first(tmp_path, capsys):
    calls = "tf.contrib.ffmpeg\ntf.contrib.layers.l1_regularizer\ngetattr(tf, a)\n"
    assert run(write(tmp_path / "a.py", OLD + calls), write(tmp_path / "b.py", "def (")) == 2
    steps = capsys.readouterr().out.split("What to do, in this order:\n")[1].splitlines()
    assert [step.split()[1] for step in steps] == ["Mend", "Install", "Edit", "Check"]
    assert steps[2].endswith("1 of [removed], starting at " + str(tmp_path / "a.py:4:1"))


def test_the_report_starts_with_what_the_entry_points_import(tmp_path, capsys):
    gone = "import tensorflow as tf\nx = tf.contrib.ffmpeg\n"
    files = {"a_unused.py": gone, "a_test.py": "import a_unused\nrun()\n", "nets/__init__.py": ""}
    files |= {"nets/model.py": "from . import ops\n", "nets/ops.py": gone}
    files["train.py"] = "from nets.model import ops\nif __name__ == '__main__': pass\n"
    assert run(tree(tmp_path, files), "--check") == 1
    report, steps = capsys.readouterr().out.split("What to do")
    assert report.index("ops.py:2") < report.index("no entry point") < report.index("a_unused.py:2")
    first, second = (step for step in steps.splitlines() if "Edit" in step)
    assert first.endswith("ops.py:2:5")
    assert second.endswith("a_unused.py:2:5, which no entry point imports")


def test_a_copy_names_the_ignored_data_that_it_lacks(tmp_path, capsys):
    files = {"a.py": "", ".gitignore": "data/\n*.pyc\n", "data/rows.txt": "1", "a.pyc": ""}
    root = tree(tmp_path / "p", files)
    assert run(root, "--output", tmp_path / "out") == 0
    assert f"ignored or links: {root / 'data'}. " in capsys.readouterr().err
