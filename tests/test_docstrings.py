"""Every public class and function documents its arguments, and has an example that runs."""

import ast
import doctest
import importlib
import inspect
import math
import pkgutil
import re

import keras
import numpy as np
import pytest
import tf_optzoo_migration.pipeline

import tf_optzoo
from tf_optzoo._engine.classes.docstrings import argument_entries

NAMED_DEFAULTS = {"math.e": math.e, "float": float}
OTHER_BACKENDS = ("jax", "torch")
NEVER_MADE_BY_USERS = ("Step", "Comparison", "LBFGSResult", "OptimizedInput", "RangeTest")


def is_ours(thing):
    is_defined = inspect.isclass(thing) or inspect.isfunction(thing)
    return is_defined and thing.__module__.startswith("tf_optzoo")


def public_objects(module):
    """The classes and functions that `module` and its public submodules export, with a name."""
    for name in module.__all__:
        thing = getattr(module, name)
        if inspect.ismodule(thing):
            yield from public_objects(thing)
        elif is_ours(thing) and name != "SharedArguments":  # That is only for type checkers.
            yield thing, f"{module.__name__}.{name}"


PUBLIC = dict(public_objects(tf_optzoo))
each_public = pytest.mark.parametrize("thing", PUBLIC, ids=PUBLIC.values())


def parameters_of(thing):
    if thing.__name__ in NEVER_MADE_BY_USERS:
        return {}
    parameters = inspect.signature(thing).parameters.items()
    return {n: p for n, p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def entries_of(thing):
    """The entries that `help()` shows for its own arguments and for the shared ones."""
    docstring = inspect.cleandoc(thing.__doc__)
    shared = docstring.partition("\nShared arguments:")[2]
    entries = argument_entries(docstring) | argument_entries(f"Args:{shared}")
    return {name: " ".join(entry.split()) for name, entry in entries.items()}


def stated_default(entry):
    match = re.search(r"Defaults to (?:`([^`]+)`|(-?\d+(?:\.\d+)?(?:e-?\d+)?))", entry)
    if match is None:
        return inspect.Parameter.empty
    text = match[1] or match[2]
    return NAMED_DEFAULTS[text] if text in NAMED_DEFAULTS else ast.literal_eval(text)


@each_public
def test_each_argument_has_an_entry_with_its_default(thing):
    entries = entries_of(thing)
    stated = {name: stated_default(text) for name, text in entries.items() if name[0] != "*"}
    defaults = {name: parameter.default for name, parameter in parameters_of(thing).items()}
    for name in stated.keys() & defaults.keys():
        if stated[name] is inspect.Parameter.empty and defaults[name] is None:
            stated[name] = None  # An entry may say in words what `None` does.
    if "**kwargs" in entries:  # The shared arguments arrive there.
        stated = {name: default for name, default in stated.items() if name in defaults}
    assert stated == defaults


@each_public
def test_there_is_an_example(thing):
    assert "Example:\n    >>> " in inspect.cleandoc(thing.__doc__)


def test_each_algorithm_links_to_a_source():
    names = {*tf_optzoo.optimizers.__all__, *tf_optzoo.wrappers.__all__}
    unlinked = {name for name in names if "](https://" not in getattr(tf_optzoo, name).__doc__}
    assert unlinked == {"ProjectedGD"}  # It follows no paper or other library.


def test_help_shows_each_shared_argument_once():
    assert tf_optzoo.AdamW.__doc__.count("    clipnorm: ") == 1
    assert tf_optzoo.AdamW.__doc__.count("    weight_decay: ") == 1
    assert tf_optzoo.Lookahead.__doc__.count("    clipnorm: ") == 1


def test_a_subclass_gets_only_the_shared_entries_that_hold_for_it():
    class Decaying(tf_optzoo.SGD):
        """Decays by default, and is never lazy."""

        weight_decay: tf_optzoo.hyperparameters.Scheduled = 0.1
        lazy = False

    assert "clipnorm" in entries_of(Decaying)
    assert entries_of(Decaying).keys().isdisjoint({"weight_decay", "lazy"})


def test_a_subclass_needs_no_docstring():
    class Bare(tf_optzoo.SGD):
        pass

    assert Bare.__doc__ is None
    assert Bare(0.5).learning_rate.numpy() == 0.5


def test_the_migration_tool_s_example():
    results = doctest.testmod(tf_optzoo_migration.pipeline)
    assert results.attempted
    assert not results.failed


@pytest.mark.slow
def test_docstring_examples():
    names = {"tf_optzoo": tf_optzoo, "keras": keras, "np": np}
    modules = pkgutil.walk_packages(tf_optzoo.__path__, "tf_optzoo.")
    results = [
        doctest.testmod(importlib.import_module(module.name), extraglobs=names)
        for module in modules
        if not any(backend in module.name for backend in OTHER_BACKENDS)
    ]
    assert sum(result.attempted for result in results) > len(PUBLIC)
    assert not any(result.failed for result in results)
