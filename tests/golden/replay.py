"""Replays the recorded trajectories in this folder, on any Keras backend."""

import functools
import json
from pathlib import Path

import keras
import numpy as np

import tf_optzoo
from tests.golden.problem import PATHS, Problem, flatten

CASES = {
    f"{path.stem}:{case['name']}": case
    for path in sorted(Path(__file__).parent.glob("*.json"))
    for case in json.loads(path.read_text())
}


def make_variables(values, dtype="float32", paths=PATHS):
    variables = []
    for path, value in zip(paths, values, strict=True):
        layer, name = path.split("/")
        with keras.name_scope(layer):
            variables.append(keras.Variable(np.asarray(value, dtype), dtype=dtype, name=name))
    return variables


def _argument(name, value):
    if name == "groups":
        return [tf_optzoo.Group(**group) for group in value]
    if name == "clipping":
        return [_instance(tf_optzoo.clipping, "class", item) for item in value]
    if name == "optimizer":
        return make_optimizer(value["optimizer"], value["config"])
    if isinstance(value, dict):
        return _instance(keras.optimizers.schedules, "schedule", value)
    return value


def _instance(module, key, description):
    arguments = dict(description)
    return getattr(module, arguments.pop(key))(**arguments)


def make_optimizer(name, config, **options):
    path = name.replace("addons.", "addons.optimizers.").split(".")
    arguments = {key: _argument(key, value) for key, value in config.items()}
    return functools.reduce(getattr, path, tf_optzoo)(**arguments | options)


def replay(case, dtype="float32", tolerance=None, **options):
    problem = Problem(case["seed"])
    variables = make_variables(problem.initial, dtype)
    optimizer = make_optimizer(case["optimizer"], case["config"], **options)

    def check(expected, when):
        actual = flatten([v.numpy() for v in variables])
        limit = tolerance or case["tolerance"]
        np.testing.assert_allclose(actual, expected, rtol=0, atol=limit, err_msg=when)

    for t in range(1, case["steps"] + 1):
        optimizer.apply(problem.gradients([v.numpy() for v in variables]), variables)
        if str(t) in case["expected"]:
            check(case["expected"][str(t)], f"after update {t}")
    if "averaged" in case:
        with optimizer.evaluation_weights():
            check(case["averaged"], "evaluation weights")
        if hasattr(optimizer, "assign_average_vars"):
            optimizer.assign_average_vars(variables)
            check(case["averaged"], "assigned averages")
