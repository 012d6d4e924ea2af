"""The manual's code runs, its links lead somewhere, and its reference is complete."""

import importlib.util
import inspect
import json
import re
import sys

import pytest

import tf_optzoo
from tests.docs.pages import code_of
from tests.support import ROOT, run_python

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
# A strategy changes its process for good, so each page that makes one runs apart from the rest.
APART = {page.name: [page] for page in PAGES if "Strategy(" in code_of(page)}
BATCHES = APART | {"others": [page for page in PAGES if code_of(page) and page.name not in APART]}


@pytest.mark.slow
@pytest.mark.parametrize("batch", BATCHES)
def test_code_runs(batch, tmp_path):
    report = tmp_path / "report.json"
    run_python("-m", "tests.docs.pages", report, *BATCHES[batch])
    assert json.loads(report.read_text("utf-8")) == {page.name: "" for page in BATCHES[batch]}


@pytest.mark.slow
@pytest.mark.skipif(not importlib.util.find_spec("jax"), reason="needs JAX")
def test_the_jax_loop_learns():
    page = (ROOT / "docs" / "training.md").read_text("utf-8")
    (code,) = re.findall(r"^```py\n(import jax\n.*?)^```", page, re.S | re.M)
    seed = "import keras; keras.utils.set_random_seed(0)\n"
    check = "assert loss < y.var() / 4 and optimizer.iterations.numpy() == 150, loss"
    run_python("-c", seed + code + check, KERAS_BACKEND="jax")


@pytest.mark.parametrize("name", ["README.md", "CHANGELOG.md", "CONTRIBUTING.md"])
def test_links_lead_to_files(name):
    # `mkdocs build --strict` checks those of the other pages.
    targets = re.findall(r"\]\((?!http)([^)#]+)", (ROOT / name).read_text("utf-8"))
    assert targets
    assert [target for target in targets if not (ROOT / target).exists()] == []


def test_the_reference_has_every_public_name():
    text = "".join(page.read_text("utf-8") for page in (ROOT / "docs" / "reference").glob("*.md"))
    listed = set(re.findall(r"^::: tf_optzoo\.(\S+)", text, re.M))
    for package in listed & {"optimizers", "wrappers", "parts"}:  # Some names are also at the top.
        listed.update(getattr(tf_optzoo, package).__all__)

    def missing(module, prefix=""):
        for name in module.__all__:
            member = getattr(module, name)
            if prefix + name in listed:
                continue
            if inspect.ismodule(member):
                yield from missing(member, f"{prefix}{name}.")
            else:
                yield prefix + name

    assert list(missing(tf_optzoo)) == []
    # What the tools' own modules export, such as the types of their results.
    tools = [module for name, module in sys.modules.items() if name.startswith("tf_optzoo._tools.")]
    exported = {name for module in tools for name in getattr(module, "__all__", ())}
    assert "Run" in exported
    assert exported <= {name.rpartition(".")[2] for name in listed}


def test_ci_runs_the_readme_s_test_command():
    (command,) = re.findall(r"^python3 .*pytest.*$", README.read_text("utf-8"), re.M)
    assert command in (ROOT / ".ci" / "run").read_text("utf-8")
