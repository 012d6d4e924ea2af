"""Times every optimizer, option and callback beside Keras' nearest equivalent, worst ratio first.

python -m benchmarks.speed.sweep
python -m benchmarks.speed.sweep --only SOAP int8 --interfaces jax

Each goes through `fit` on the three backends and through an eager loop on TensorFlow, on a small
and a large model. A case that is in the log is not repeated, so a new `--log` starts afresh.
"""

import argparse
import functools
import os
import statistics
import subprocess
import sys
from itertools import chain, product
from pathlib import Path
from typing import Any

import keras
from keras import layers

from benchmarks.common.figures import markdown_table
from benchmarks.common.trial_log import TrialLog
from benchmarks.speed.cases import CALLBACKS, CASES, Setup
from benchmarks.speed.training import Run, start_framework, step_ratios

INTERFACES = ("tensorflow", "jax", "torch", "eager")
ROUNDS = 3


def text_classifier(vocabulary: int, width: int) -> keras.Model:
    return keras.Sequential(
        [
            keras.Input((8,), dtype="int32"),
            layers.Embedding(vocabulary, width),
            layers.Conv1D(width, 3, activation="relu"),
            layers.GlobalMaxPooling1D(),
            layers.Dense(width, "relu"),
            layers.Dense(10, "softmax", name="head"),
        ]
    )


# The vocabulary and the width, and the steps of a round. They have 37,000 and 2.1 million weights.
MODELS = {"small": ((1000, 32), 32), "large": ((4000, 384), 8)}


def chosen(interface: str, words: list[str]) -> list[tuple[Setup, Setup]]:
    cases = CASES + ([] if interface == "eager" else CALLBACKS)
    return [case for case in cases if not words or any(word in case[0].name for word in words)]


def measured(log: TrialLog, interface: str, size: str, words: list[str]) -> list[list[Any]]:
    """A row of the table for each case."""
    shape, steps = MODELS[size]
    run = functools.partial(Run, lambda: text_classifier(*shape), is_eager=interface == "eager")
    baselines: dict[str, Run] = {}

    def measure(ours: Setup, theirs: Setup) -> list[float]:
        own, other = run(ours), baselines.get(theirs.name) or run(theirs)
        baselines[theirs.name] = other
        ratio = statistics.median(step_ratios(own, other, steps, ROUNDS))
        return [round(x, 2) for x in (ratio, own.first, other.first)]

    def row(ours: Setup, theirs: Setup) -> list[Any]:
        key = {"case": ours.name, "interface": interface, "model": size}
        ratio, *firsts = log.result(key, lambda: measure(ours, theirs))
        return [ratio, ours.name, theirs.name, interface, size, "{} / {}".format(*firsts)]

    return [row(*case) for case in chosen(interface, words)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", default=[], help="words in the names of cases")
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--log", type=Path, default=Path("outputs/sweep.jsonl"))
    parser.add_argument("--measure", choices=INTERFACES, help=argparse.SUPPRESS)
    given = parser.parse_args()
    given.log.parent.mkdir(parents=True, exist_ok=True)
    if given.measure:
        start_framework()
        for size in MODELS:
            measured(TrialLog(given.log), given.measure, size, given.only)
        sys.exit()
    for interface in given.interfaces:  # A process has one backend.
        backend = {"KERAS_BACKEND": "tensorflow" if interface == "eager" else interface}
        command = [sys.executable, "-m", __spec__.name, *sys.argv[1:], "--measure", interface]
        subprocess.run(command, env=os.environ | backend, check=True)
    log = TrialLog(given.log)
    tables = (
        measured(log, way, size, given.only) for way, size in product(given.interfaces, MODELS)
    )
    header = ["time of a step", "case", "Keras'", "interface", "model", "first step, s"]
    print(markdown_table(header, sorted(chain(*tables), reverse=True)))
