"""The package, examples and benchmarks, run as a user runs them."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, run_python
from tests.table import NATIVE, VARIED

pytestmark = pytest.mark.slow


def accuracies(output):
    return [(n, float(x)) for n, x in re.findall(r"^(.+): test accuracy ([\d.]+)%", output, re.M)]


def test_optimizers_of_each_kind_learn_the_digits():
    results = dict(accuracies(run_python("examples/digits.py", *VARIED)))
    assert {name for name, value in results.items() if value >= 95} == set(VARIED)


@pytest.mark.exhaustive
def test_every_general_optimizer_learns_the_digits():
    results = dict(accuracies(run_python("examples/digits.py", "--all")))
    assert set(NATIVE) - set(results) == {"ProjectedGD", "ConditionalGradient"}
    assert {name: value for name, value in results.items() if value < 95} == {}


def test_yellowfin_needs_no_rate_on_any_seed():
    results = accuracies(run_python("examples/digits.py", "YellowFin", "--seeds", 5))
    assert [value >= 95 for _, value in results] == [True] * 5


@pytest.mark.parametrize(("flags", "count"), [([], 1), (["--workers"], 2)])
def test_distributed_example(flags, count):
    results = [value for _, value in accuracies(run_python("examples/distributed.py", *flags))]
    assert results == [results[0]] * count
    assert results[0] >= 95


@pytest.mark.parametrize("task", ["digits", "text"])
def test_compare_example(task, tmp_path):
    output = run_python("examples/compare.py", task, "--quick", "--output", tmp_path)
    assert re.search(r"\| AdamW +\| 0.01 +\| [\d.]+ ± 0", output)
    assert (tmp_path / f"compare-{task}.png").exists()


def test_the_benchmark_reports():
    output = run_python("benchmarks/speed.py", "twins/SGD/graph", "--rounds", 3)
    assert re.search(r"twins/SGD/graph \| Keras \| [\d.]+ \| [\d.]+ \(", output)
    # The weights, their gradients and the momentum are 36 MB.
    assert int(re.search(r"\| tf_optzoo \| \d+ \| (\d+) \|$", output, re.M)[1]) > 30


def test_a_wheel_holds_everything_and_trains(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build")
    )
    run_python("-m", "pip", "install", "--no-deps", "--target", site, source)
    for folder, package in (("tf_optzoo", "tf_optzoo"), ("migration", "tf_optzoo_migration")):
        wanted = [p for p in (source / folder).rglob("*") if p.suffix in (".py", ".typed", ".json")]
        wanted = [p for p in wanted if "tablegen" not in p.parts]  # A tool for maintainers.
        assert [
            p for p in wanted if not (site / package / p.relative_to(source / folder)).exists()
        ] == []
    code = (
        "import keras, tf_optzoo; w = keras.Variable(1.0); tf_optzoo.SGD(0.25).apply([2.0], [w]);"
        "print(tf_optzoo.__file__, w.numpy())"
    )
    output = subprocess.check_output([sys.executable, "-c", code], cwd=site, text=True)
    assert output.split() == [str(site / "tf_optzoo" / "__init__.py"), "0.5"]
