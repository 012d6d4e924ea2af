"""What a type checker sees of the optimizers."""

import inspect
import operator
import re
import subprocess
import sys

import pytest

import tf_optzoo
from tests.support import ROOT
from tests.support.table import TABLE


@pytest.mark.slow
def test_type_checkers_see_the_real_arguments(tmp_path):
    pytest.importorskip("mypy")
    names = [name.replace("addons.", "addons.optimizers.") for name in TABLE]
    lines = [f"reveal_type(tf_optzoo.{name})" for name in names]
    lines += ['tf_optzoo.Adam(beta1="x")', 'tf_optzoo.Adam(beta_1="x")']
    lines += ["tf_optzoo.LAMB(0.1, lambda: 0.9, weight_decay=0.1, clipnorm=1)"]
    (tmp_path / "use.py").write_text("\n".join(["import tf_optzoo", *lines]))
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", tmp_path / "use.py"]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert re.findall(r"error: .*\[(.*)\]", report) == ["call-arg", "arg-type"], report
    for name, seen in zip(names, re.findall(r'Revealed type is "def \((.*)"', report), strict=True):
        signature = inspect.signature(operator.attrgetter(name)(tf_optzoo)).parameters
        positional = re.findall(r"(?:^|, )(\w+): ", re.split(r", \*", seen)[0])
        assert positional == list(signature)[: len(positional)], name
        assert positional, name
        assert (
            all(re.search(rf"\b{argument}\b", seen) for argument in signature)
            or "kwargs" in signature
        )
