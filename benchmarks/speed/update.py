"""Times the updates beside Keras', optax's and PyTorch's, interleaved in one run.

python -m benchmarks.speed.update                     # everything: over an hour on two cores
python -m benchmarks.speed.update resnet/AdamW/graph  # the cases that start with any of these
KERAS_BACKEND=jax python -m benchmarks.speed.update   # on JAX, or `torch`, with no TensorFlow
"""

import argparse
import functools
import itertools
import subprocess
import sys
from collections.abc import Callable, Sequence

import keras

import tf_optzoo
from benchmarks.common import measures, updates
from benchmarks.common.shapes import SETS, Shapes
from benchmarks.common.updates import LIBRARIES, Update
from benchmarks.speed.models import MODELS

Makers = dict[str, Callable[[], Update]]
BACKEND = keras.backend.backend()
ON_TENSORFLOW = BACKEND == "tensorflow"
MODES = {"jax": ("jit",), "torch": ("eager",)}.get(BACKEND, ("eager", "graph", "xla", "replicas"))


def update(library: str, algorithm: str, shapes: Shapes, mode: str) -> Callable[[], Update]:
    if ON_TENSORFLOW:
        return functools.partial(updates.on_tensorflow, library, algorithm, shapes, mode)
    on_backend = updates.on_jax if BACKEND == "jax" else updates.on_torch
    return functools.partial(on_backend, library, algorithm, shapes)


def cases() -> dict[str, Makers]:
    """By name, contenders to time together. The first is the one that the ratios are against."""
    found: dict[str, Makers] = {}
    main_mode = "graph" if ON_TENSORFLOW else MODES[0]
    for (name, make), algorithm, mode in itertools.product(SETS.items(), ("AdamW", "LAMB"), MODES):
        makers = {library: update(library, algorithm, make(), mode) for library in LIBRARIES}
        peers = updates.peers(algorithm, make()) if mode == main_mode else {}
        found[f"{name}/{algorithm}/{mode}"] = makers | peers
    block = SETS["transformer"]()[1:17]
    for twin, mode in itertools.product(("SGD", "Adagrad", "RMSprop", "Adam", "Nadam"), MODES):
        found[f"twins/{twin}/{mode}"] = {x: update(x, twin, block, mode) for x in LIBRARIES}
    for (name, make_task), mode in itertools.product(MODELS.items(), MODES):
        found[f"fit/{name}/{mode}"] = {
            x: functools.partial(updates.through_fit, x, make_task, mode) for x in LIBRARIES
        }
    for name, make_task in MODELS.items():
        found[f"diagnostics/{name}"] = {
            "without": functools.partial(updates.through_fit, "tf_optzoo", make_task, main_mode),
            "with": functools.partial(updates.with_diagnostics, make_task, main_mode),
        }
    growth: dict[str, tuple[Shapes, Shapes]] = {
        "weights": ([(512, 1024)] * 10, [(5120, 1024)] * 10),
        "tensors": ([(64, 64)] * 50, [(64, 64)] * 500),
    }
    for name, sizes in growth.items():
        found[f"scaling/{name}"] = {
            label: update("tf_optzoo", "AdamW", shapes, main_mode)
            for label, shapes in zip(("once", "ten times"), sizes, strict=True)
        }
    if ON_TENSORFLOW:
        floor = functools.partial(updates.no_arithmetic, SETS["small"]())
        found["small/AdamW/graph"]["no arithmetic"] = floor
        found["lazy/SGD"] = {
            "tf_optzoo": lambda: updates.sparse_update(tf_optzoo.SGD()),
            "Keras": lambda: updates.sparse_update(keras.optimizers.SGD()),
        }
        step = updates.embedding_step
        found["lazy/embedding"] = {
            "tf_optzoo": lambda: step(tf_optzoo.Adam(lazy=True), 500_000),
            "Keras": lambda: step(keras.optimizers.Adam(), 500_000),
            "ten times the rows": lambda: step(tf_optzoo.Adam(lazy=True), 5_000_000),
        }
    return found


def run_here(case: str, rounds: int, alone: str | None) -> None:
    if case.endswith("replicas"):
        import tensorflow as tf

        halves = [tf.config.LogicalDeviceConfiguration()] * 2
        tf.config.set_logical_device_configuration(
            tf.config.list_physical_devices("CPU")[0], halves
        )
    # The framework's own start-up would be charged to the first contender.
    update("Keras", "SGD", [(1,)], "xla")()()
    makers = cases()[case]
    rows = [measures.memory(alone, makers[alone])] if alone else measures.times(makers, rounds)
    for row in rows:
        print(f"| {case} | {' | '.join(row)} |", flush=True)


def print_header(columns: Sequence[str]) -> None:
    print(f"\n| case | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prefixes", nargs="*", default=[""], help="run the cases that start so")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--only", choices=["time", "memory"], help="measure one of the two")
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--alone", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.here:
        return run_here(arguments.prefixes[0], arguments.rounds, arguments.alone)
    chosen = {n: case for n, case in cases().items() if n.startswith(tuple(arguments.prefixes))}
    if not chosen:
        parser.error(f"no such case; the cases are {', '.join(cases())}")
    command = [sys.executable, "-m", __spec__.name, "--here", f"--rounds={arguments.rounds}"]
    if arguments.only != "memory":
        print_header(measures.TIME_COLUMNS)
        for case in chosen:  # Each has a process, so that none inherits another's caches.
            subprocess.run([*command, case], check=True)
    if arguments.only != "time":
        print_header(measures.MEMORY_COLUMNS)
        for case, makers in chosen.items():
            for name in makers:  # In one process, the second would reuse what the first has freed.
                subprocess.run([*command, case, f"--alone={name}"], check=True)


if __name__ == "__main__":
    main()
