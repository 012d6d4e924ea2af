"""Only the code of a notebook is ported."""

import json

import pytest

from ..porting import OLD, run, write


def notebook(name, indent):
    codes = [
        "%matplotlib inline\n!pip install tf.mul\nimport tensorflow as tf",
        f"for a in b:\n    %time c = tf.{name}(a, a)\n    d = (a\n         % 2)\ntf.mul?",
        "%%bash\necho tf.mul(a, a)",
        "not code at all",
        f"tf.{name}(a, a)  # é",
    ]
    outputs = [{"output_type": "stream", "text": ['"source": tf.mul(a, a)']}]
    cells = [{"cell_type": "code", "outputs": outputs, "source": c.splitlines(True)} for c in codes]
    cells.insert(4, {"cell_type": "markdown", "metadata": {}, "source": ["tf.mul(a, a)  # é"]})
    return json.dumps({"cells": cells, "nbformat": 4}, indent=indent, ensure_ascii=indent is None)


@pytest.mark.parametrize("indent", [None, 1, 4])
def test_only_the_code_of_a_notebook_changes(tmp_path, capsys, indent):
    path = write(tmp_path / "a.ipynb", notebook("mul", indent))
    assert run(path, "--write") == 1
    assert path.read_bytes() == notebook("multiply", indent).encode()
    printed = capsys.readouterr().out
    assert "cell 4:1:1: manual [unparsed-cell]" in printed
    assert "cell 6:1:1: changed [renamed]" in printed


@pytest.mark.parametrize("magic", ["%timeit -n 3 -r2 -q ", "y = %time ", "a, b = %timeit -o "])
def test_timed_code_is_ported_whatever_the_case_of_the_suffix(tmp_path, magic):
    def cells(name):
        codes = ["import tensorflow as tf", f"{magic}tf.{name}(a, b)"]
        return json.dumps({"cells": [{"cell_type": "code", "source": code} for code in codes]})

    path = write(tmp_path / "A.IPYNB", cells("mul"))
    assert run(tmp_path, "--write") == 0
    assert path.read_text() == cells("multiply")


def test_a_cell_that_writes_a_program_is_reported(tmp_path, capsys):
    cell = {"cell_type": "code", "source": f"%%writefile model.py\n{OLD}"}
    assert run(write(tmp_path / "a.ipynb", json.dumps({"cells": [cell]}))) == 1
    assert "cell 1:1:1: manual [magic]" in capsys.readouterr().out
