"""Sets and dictionaries have one order on every Python."""

import subprocess
import sys

from tf_optzoo_migration.verify.recorder import ordering

from ..recording import VERIFIED


def test_the_modules_of_a_python_2_program_iterate_their_dictionaries_in_order(tmp_path, recorder):
    (tmp_path / "words.py").write_text(
        "import collections\nd = dict(b=1, a=2)\n"
        "shown = [*d.values()], list(d), [k for k in collections.OrderedDict(d)], max(*d)\n"
    )
    (tmp_path / "a.py").write_text("import words\nprint(words.shown)\n")
    printed = {}
    for name in ("dict_order", "estimator"):
        start = ["--start", VERIFIED / f"{name}.npz"]
        command = [sys.executable, recorder, "a.npz", *start, "--", "a.py"]
        printed[name] = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert printed["dict_order"] == "([2, 1], ['a', 'b'], ['b', 'a'], 'b')\n"
    assert printed["estimator"] == "([1, 2], ['b', 'a'], ['b', 'a'], 'b')\n"


def test_a_set_of_tensors_is_not_sorted():
    class Tensor:
        get_shape = None

        def __lt__(self, other):
            raise ValueError("an operation was added to the graph")

    tensors = {Tensor(), Tensor()}
    assert set(iter(ordering.SortedSet(tensors))) == tensors
    assert len(list(ordering.SortedSet((0, each) for each in tensors))) == 2
