"""Times the updates beside Keras', optax's and PyTorch's, interleaved in one run.

python benchmarks/speed.py                       # everything: about an hour on two cores
python benchmarks/speed.py resnet/AdamW/graph    # the cases that start with any of these
KERAS_BACKEND=jax python benchmarks/speed.py     # the same on JAX, with no TensorFlow
"""

import argparse
import ctypes
import functools
import gc
import itertools
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import contenders
import keras
from contenders import LIBRARIES, Update
from models import MODELS
from shapes import SETS, Shapes

import tf_optzoo

Makers = dict[str, Callable[[], Update]]
ON_TENSORFLOW = keras.backend.backend() == "tensorflow"
MODES = ("eager", "graph", "xla", "replicas") if ON_TENSORFLOW else ("jit",)


def update(library: str, algorithm: str, shapes: Shapes, mode: str) -> Callable[[], Update]:
    if ON_TENSORFLOW:
        return functools.partial(contenders.on_tensorflow, library, algorithm, shapes, mode)
    return functools.partial(contenders.on_jax, library, algorithm, shapes)


def cases() -> dict[str, Makers]:
    """By name, contenders to time together. The first is the one that the ratios are against."""
    found: dict[str, Makers] = {}
    main_mode = "graph" if ON_TENSORFLOW else "jit"
    for (name, make), algorithm, mode in itertools.product(SETS.items(), ("AdamW", "LAMB"), MODES):
        makers = {library: update(library, algorithm, make(), mode) for library in LIBRARIES}
        peers = contenders.peers(algorithm, make()) if mode == main_mode else {}
        found[f"{name}/{algorithm}/{mode}"] = makers | peers
    block = SETS["transformer"]()[1:17]
    for twin, mode in itertools.product(("SGD", "Adagrad", "RMSprop", "Adam", "Nadam"), MODES):
        found[f"twins/{twin}/{mode}"] = {x: update(x, twin, block, mode) for x in LIBRARIES}
    for (name, make_task), mode in itertools.product(MODELS.items(), MODES):
        found[f"fit/{name}/{mode}"] = {
            x: functools.partial(contenders.through_fit, x, make_task, mode) for x in LIBRARIES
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
        floor = functools.partial(contenders.no_arithmetic, SETS["small"]())
        found["small/AdamW/graph"]["no arithmetic"] = floor
        step = contenders.embedding_step
        found["lazy/embedding"] = {
            "tf_optzoo": lambda: step(tf_optzoo.Adam(lazy=True), 500_000),
            "Keras": lambda: step(keras.optimizers.Adam(), 500_000),
            "ten times the rows": lambda: step(tf_optzoo.Adam(lazy=True), 5_000_000),
        }
    return found


def resident_megabytes(field: str) -> float:
    """Linux's count of this process' memory: `VmRSS` now, or `VmHWM` at its peak."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def restart_peak() -> float:
    """Hand freed memory back, which would hide the next growth. Return what is still held."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    return resident_megabytes("VmRSS")


def timed(call: Update) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def measure(case: str, makers: Makers, rounds: int) -> None:
    updates, first, memory = {}, {}, {}
    for name, make in makers.items():
        before = restart_peak()
        updates[name] = make()
        first[name] = timed(updates[name])
        first_peak = resident_megabytes("VmHWM") - before
        restart_peak()
        updates[name]()
        memory[name] = f"{first_peak:.0f} | {resident_megabytes('VmHWM') - before:.0f}"
    samples: dict[str, list[float]] = {name: [] for name in updates}
    for _, (name, call) in itertools.product(range(rounds), updates.items()):
        call()  # The last contender's threads may still be spinning.
        samples[name].append(timed(call))
    baseline = next(iter(samples.values()))
    for name, times in samples.items():
        ratios = [own / base for own, base in zip(times, baseline, strict=True)]
        low, ratio, high = statistics.quantiles(ratios, n=4)
        print(
            f"| {case} | {name} | {statistics.median(times) * 1e3:.1f} | {ratio:.2f} "
            f"({low:.2f}–{high:.2f}) | {first[name]:.1f} | {memory[name]} |",
            flush=True,
        )


def run_here(case: str, rounds: int) -> None:
    if case.endswith("replicas"):
        import tensorflow as tf

        halves = [tf.config.LogicalDeviceConfiguration()] * 2
        tf.config.set_logical_device_configuration(
            tf.config.list_physical_devices("CPU")[0], halves
        )
    # The framework's own start-up would be charged to the first contender.
    update("Keras", "SGD", [(1,)], "xla")()()
    measure(case, cases()[case], rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prefixes", nargs="*", default=[""], help="run the cases that start so")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.here:
        return run_here(arguments.prefixes[0], arguments.rounds)
    chosen = [case for case in cases() if case.startswith(tuple(arguments.prefixes))]
    if not chosen:
        parser.error(f"no such case; the cases are {', '.join(cases())}")
    print(
        "| case | contender | ms | time over the first (quartiles) | first step, s "
        "| peak MB, first step | peak MB, later |"
    )
    print("|---" * 7 + "|", flush=True)
    for case in chosen:  # Each has a process, so that none inherits another's caches or memory.
        command = [sys.executable, __file__, case, "--here", f"--rounds={arguments.rounds}"]
        subprocess.run(command, check=True)


if __name__ == "__main__":
    main()
