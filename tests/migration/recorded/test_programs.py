"""Ported code against the numbers that the real 0.12.1 and 1.15.5 gave."""

import json
import subprocess
import sys
from functools import cache

import pytest
from tf_optzoo_migration import migrate_source

from ..running import LEGACY, assert_same, environment, last_value, run_program, run_programs

NAMES = sorted(path.stem for path in LEGACY.glob("*.py"))
QUICK = ["operators_on_negatives", "py2_tensor_division", "summaries_scalar", "version_shim_if"]
RELEASES = {"0.12": "0.12.1", "1.15": "1.15.5"}


def recorded(name):
    case = json.loads((LEGACY / f"{name}.json").read_text())
    return (LEGACY / f"{name}.py").read_text(), case["tensorflow"][:4], case["result"]


@cache
def ported(name):
    text, version, _ = recorded(name)
    return migrate_source(text, source_version=version)


@pytest.mark.parametrize(
    "name",
    [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in NAMES],
)
def test_programs_give_the_recorded_numbers(name):
    assert_same(last_value(run_program(ported(name).text)), recorded(name)[2])


@pytest.mark.parametrize("name", NAMES)
def test_a_second_run_changes_nothing(name):
    text, version, _ = recorded(name)
    for first, second in ((version, version), (version, "auto"), ("auto", "auto")):
        once = migrate_source(text, source_version=first).text
        assert migrate_source(once, source_version=second).text == once


@pytest.mark.parametrize("name", NAMES)
def test_without_the_version_each_line_is_the_same_or_is_reported(name):
    inferred, told = migrate_source(recorded(name)[0]), ported(name)
    assert not [finding for finding in told.findings if finding.level == "manual"]
    if inferred.text != told.text:
        old = recorded(name)[0].splitlines()
        doubted = {old[f.line - 1] for f in inferred.findings if f.level != "changed"}
        missed = set(inferred.text.splitlines()) - set(told.text.splitlines())
        assert doubted
        assert len(missed) <= len(doubted) + 1, missed


@pytest.mark.slow
@pytest.mark.parametrize("name", ["rnn_static_lstm", "slim_batch_norm", "v1_layers_dense"])
def test_programs_choose_legacy_keras_themselves(name):
    command = [sys.executable, "-c", ported(name).text]
    done = subprocess.run(command, env=environment(), capture_output=True, text=True, check=True)
    assert_same(last_value(done.stdout), recorded(name)[2])


def test_expressions_give_the_recorded_numbers_on_both_targets():
    inputs = (LEGACY / "expressions" / "inputs.py").read_text()
    programs, expected = {}, {}
    for version, release in RELEASES.items():
        cases = json.loads((LEGACY / "expressions" / f"{release}.json").read_text())
        listed = "".join(f"    {expression},\n" for expression in cases)
        for target in ("native", "compat"):
            options = {"source_version": version, "target": target, "python": "3"}
            text = migrate_source(f"{inputs}out = [\n{listed}]\n", **options).text
            assert migrate_source(text, **options).text == text
            fetch = "out" if target == "native" else "tf.Session().run(out)"
            text += f"import json\nprint(json.dumps([np.asarray(v).tolist() for v in {fetch}]))\n"
            programs[version, target], expected[version, target] = text, cases
    for key, output in run_programs(programs).items():
        for actual, (code, value) in zip(last_value(output), expected[key].items(), strict=True):
            assert_same(actual, value, f"{key}: {code}")
