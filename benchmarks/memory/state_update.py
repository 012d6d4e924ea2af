"""Bytes a weight, update time and peak memory of small state, beside Keras, optax and torchao.

python -m benchmarks.memory.state_update

It needs Linux and TensorFlow. optax and torchao take part if they are installed.
"""

import argparse
import functools
import importlib.util
import math
import subprocess
import sys
from collections.abc import Callable
from typing import Any

import keras
import numpy as np

from benchmarks.common import measures, updates
from benchmarks.common.shapes import Shapes, large_transformer, transformer
from benchmarks.common.updates import Update
from benchmarks.memory.fit_memory import torchao_state_bytes

SETTINGS: dict[str, dict[str, Any]] = {
    "float32": {},
    "bfloat16 state": {"state_dtype": "bfloat16"},
    "int8 state": {"state_dtype": "int8"},
    "int4 state": {"state_dtype": "int4"},
    "int8 state, stochastic bfloat16 weights": {
        "state_dtype": "int8",
        "weight_rounding": "stochastic",
    },
    "int8 state, Kahan bfloat16 weights": {"state_dtype": "int8", "weight_rounding": "kahan"},
}


def weight_dtype(settings: dict[str, Any]) -> str:
    return "bfloat16" if "weight_rounding" in settings else "float32"


def makers(shapes: Shapes, mode: str) -> dict[str, Callable[[], Update]]:
    on_tensorflow = functools.partial(functools.partial, updates.on_tensorflow)
    found: dict[str, Callable[[], Update]] = {
        "Keras": on_tensorflow("Keras", "AdamW", shapes, mode)
    }
    for name, own in SETTINGS.items():
        found[name] = on_tensorflow("tf_optzoo", "AdamW", shapes, mode, weight_dtype(own), **own)
    if mode == "graph" and importlib.util.find_spec("optax"):
        found["optax"] = functools.partial(updates.with_optax, "AdamW", shapes)
    if mode == "graph" and importlib.util.find_spec("torchao"):
        found["torchao 8-bit"] = lambda: updates.eight_bit_adamw(shapes)[0]
    return found


def state_bytes(name: str, shapes: Shapes) -> int:
    if name == "optax":
        import jax
        import optax

        state = jax.eval_shape(optax.adamw(1e-4).init, updates.arrays(shapes))
        return sum(x.size * x.dtype.itemsize for x in jax.tree.leaves(state))
    if name == "torchao 8-bit":
        update, optimizer = updates.eight_bit_adamw(shapes)
        update()
        return torchao_state_bytes(optimizer)
    own = SETTINGS.get(name, {})
    optimizer = updates.make_optimizer("Keras" if name == "Keras" else "tf_optzoo", "AdamW", **own)
    optimizer.build([keras.Variable("zeros", shape, weight_dtype(own)) for shape in shapes])
    return sum(math.prod(v.shape) * np.dtype(v.dtype).itemsize for v in optimizer.variables)


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_header(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--only", choices=["time", "memory"], help="measure one of the two")
    parser.add_argument("--alone", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    updates.on_tensorflow("Keras", "SGD", [(1,)], "xla")()  # The framework's own start-up.
    if arguments.alone:
        mode, name = arguments.alone
        return print_row(mode, *measures.memory(name, makers(large_transformer(), mode)[name]))
    if arguments.only != "memory":
        shapes = transformer()
        print_header("mode", *measures.TIME_COLUMNS)
        for mode in ("graph", "xla"):
            for row in measures.times(makers(shapes, mode), arguments.rounds):
                print_row(mode, *row)
        print_header("contender", "bytes of state a weight")
        for name in makers(shapes, "graph"):
            print_row(name, f"{state_bytes(name, shapes) / sum(map(math.prod, shapes)):.2f}")
    if arguments.only != "time":
        print_header("mode", *measures.MEMORY_COLUMNS)
        for mode in ("graph", "xla"):
            for name in makers([], mode):  # In one process, each would reuse what the last freed.
                subprocess.run(
                    [sys.executable, "-m", __spec__.name, "--alone", mode, name], check=True
                )


if __name__ == "__main__":
    main()
