"""`optzoo-migrate port` from a recording, with this Python as the port's. CI also builds both."""

import sys
from pathlib import Path

import pytest
from tf_optzoo_migration.porting import environments, search

from ..porting import run, tree
from ..verify.recording import VERIFIED


@pytest.fixture
def port(monkeypatch, tmp_path):
    setup = environments.Setup((3, 10), ("tensorflow==2.21.0",), ())
    monkeypatch.setattr(search, "new_setup", lambda *_: setup)
    monkeypatch.setattr(environments, "python_of", lambda _: Path(sys.executable))

    def port(name, output):
        options = "--recording", VERIFIED / f"{name}.npz", "--output", output
        return run("port", tmp_path / "project", *options, "--", "train.py")

    return port


def contents(folder):
    return {
        p.relative_to(folder).as_posix(): p.read_text() for p in folder.rglob("*") if p.is_file()
    }


@pytest.mark.slow
def test_a_verified_port_is_written_whole_and_can_be_written_again(tmp_path, capsys, port):
    files = {"train.py": (VERIFIED / "session.py").read_text(), "requirements.txt": "old==1\n"}
    files |= {
        ".gitignore": "data\n",
        "data/rows": "1",
        "test.py": "import tensorflow as tf\ntf.neg",
    }
    project = tree(tmp_path / "project", files)
    output = project / "ported"
    assert port("session", output) == 0
    report, first = capsys.readouterr().out, contents(output)
    assert "runs on tf.compat.v1.\n  In the way of native TensorFlow: train.py" in report
    assert "test.py: the whole file" in report and report.endswith("Verified.\n")
    assert first["data/rows"] == "1" and "tf.negative" in first["test.py"]
    assert "\ntensorflow==2.21.0\n" in first["requirements.txt"]
    assert "# old==1" in first["requirements.txt"]
    (output / "test.py").write_text("mine")
    assert port("session", output) == 0
    assert contents(output) == first | {"test.py.~1~": "mine"}
    assert {n: text for n, text in contents(project).items() if "ported/" not in n} == files


@pytest.mark.slow
def test_a_port_that_differs_is_written_and_is_not_status_0(tmp_path, capsys, port):
    text = (VERIFIED / "session.py").read_text().replace("reduce_mean(errors", "reduce_sum(errors")
    tree(tmp_path / "project", {"train.py": text})
    assert port("session", tmp_path / "out") == 1
    assert capsys.readouterr().out.endswith("Not verified.\n")
    assert "compat.v1" in (tmp_path / "out/train.py").read_text()


@pytest.mark.slow
def test_keras_3_is_chosen_where_it_keeps_the_numbers(tmp_path, capsys, port):
    tree(tmp_path / "project", {"train.py": (VERIFIED / "eager_loop.py").read_text()})
    assert port("eager_loop", tmp_path / "out") == 0
    assert "runs on native TensorFlow and Keras 3." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("output", "script", "words"),
    [
        ("project", "train.py", "does not hold the project"),
        (".", "train.py", "does not hold the project"),
        ("project/data", "train.py", "part of the project"),
        ("out", "absent.py", "there is no script"),
    ],
)
def test_a_bad_command_is_refused_before_anything_runs(tmp_path, capsys, output, script, words):
    project = tree(tmp_path / "project", {"train.py": "", "data/rows": ""})
    with pytest.raises(SystemExit):
        run("port", project, "--output", tmp_path / output, "--", script)
    assert words in capsys.readouterr().err
