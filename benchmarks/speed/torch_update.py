"""AdamW's update on the PyTorch backend beside Keras': its CPU time, and its operations.

python -m benchmarks.speed.torch_update
"""

import argparse
import os
import statistics
import time
from typing import Any

os.environ.update(KERAS_BACKEND="torch", KERAS_TORCH_DEVICE="cpu")

import keras
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import tf_optzoo
from benchmarks.common.shapes import Shapes, small_tensors
from benchmarks.common.updates import Update

TENSORS = 160
SETS: dict[str, Shapes] = {
    "five shapes, 32 to 1,024 elements": small_tensors()[:TENSORS],
    "64 × 64": [(64, 64)] * TENSORS,
}
WARM_UP = 6  # By then, ours is taped.


class Counter(TorchDispatchMode):
    """Counts the operations that are not views, and those of them that wait for the device."""

    operations = waits = 0

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.operations += not op.is_view
        self.waits += torch.Tag.data_dependent_output in op.tags
        return op(*args, **(kwargs or {}))


def warmed(optimizer: keras.optimizers.Optimizer, shapes: Shapes) -> Update:
    gradients = [torch.randn(shape) for shape in shapes]
    weights = [keras.Variable(torch.randn(shape)) for shape in shapes]
    update = torch.no_grad()(lambda: optimizer.apply(gradients, weights))
    for _ in range(WARM_UP):
        update()
    return update


def cpu_seconds(update: Update) -> float:
    start = time.process_time()
    update()
    return time.process_time() - start


def row(shapes: Shapes, options: dict[str, Any], rounds: int) -> list[str]:
    updates = [
        warmed(kind(**options), shapes) for kind in (tf_optzoo.AdamW, keras.optimizers.AdamW)
    ]
    samples = [list(map(cpu_seconds, updates)) for _ in range(rounds)]
    low, ratio, high = statistics.quantiles([ours / theirs for ours, theirs in samples], n=4)
    cells = [f"{statistics.median(own) * 1e3:.1f}" for own in zip(*samples, strict=True)]
    cells.append(f"{ratio:.2f} ({low:.2f}–{high:.2f})")
    for update in updates:
        with Counter() as counter:
            update()
        cells.append(f"{counter.operations} ({counter.waits})")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=101)
    rounds = parser.parse_args().rounds
    torch.set_num_threads(1)
    columns = [f"{TENSORS} tensors of", "`global_clipnorm`", "ours, ms", "Keras, ms"]
    columns += ["ours over Keras' (quartiles)", "our operations (waits)", "Keras' operations"]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for name, shapes in SETS.items():
        for options in ({}, {"global_clipnorm": 1.0}):
            cells = [name, "yes" if options else "no", *row(shapes, options, rounds)]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
