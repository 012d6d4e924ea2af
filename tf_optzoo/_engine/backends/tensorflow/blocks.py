"""A large weight on a CPU, updated in blocks that stay in the cache.

XLA's CPU back end makes one loop for each output, and stores what a reduction takes in. Over a
whole weight each of those is a trip to memory; over a block, only the first is.
"""

import os
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla

from ...types import Inputs, Refs, Tensor, Tensors
from .formula import REDUCTIONS, Formula, ancestors

SMALLEST_WEIGHT = 1 << 16  # Below this, the longer compilation is not repaid.
_BLOCK_SIZES = range(2048, 255, -1)


def pays(size: int, all_sizes: int) -> bool:
    """A loop has one core, so other weights must keep the other cores busy for as long."""
    cores = os.cpu_count() or 1
    if 0 < tf.config.threading.get_inter_op_parallelism_threads() < cores:
        return False
    return SMALLEST_WEIGHT <= size <= all_sizes / cores and _block_size(size) > 0


def helps(formula: Formula) -> bool:
    """Whether there are several passes over the weight to merge."""
    passes = sum(map(formula.is_wide, formula.written.values()))
    # XLA would widen a whole half-precision array to work on any part of it.
    if any(x.dtype.size == 2 for x in (*formula.values.values(), *formula.inputs.values())):
        return False
    return formula.is_elementwise and passes + sum(map(formula.reduces, formula.ops)) > 1


def _block_size(size: int) -> int:
    return next((block for block in _BLOCK_SIZES if size % block == 0), 0)


def run(formula: Formula, refs: Refs, inputs: Inputs) -> Tensors:
    """A kernel's body that does what `formula` does."""
    arguments = {x.name: refs[name].read() for name, x in formula.values.items()}
    arguments |= {x.name: inputs.flat()[name] for name, x in formula.inputs.items()}
    blocks = _Blocks(formula, arguments)
    blocks.work_out_scalars()
    places = {name: x.name for name, x in formula.values.items()}
    wide = {places[name]: x for name, x in formula.written.items() if formula.is_wide(x)}
    arrays = blocks.overwrite(wide) if wide else {}
    for name, x in formula.written.items():
        refs[name].write(arrays[places[name]] if formula.is_wide(x) else blocks.scalars[x.name])
    return {name: blocks.scalars[x.name] for name, x in formula.outputs.items()}


class _Blocks:
    """One run of a formula. Values go by the names of its traced tensors."""

    def __init__(self, formula: Formula, arguments: Tensors) -> None:
        self._formula = formula
        size = formula.shape.num_elements()
        self._shape = [1, _block_size(size)]
        self._count = size // self._shape[1]
        self.scalars = {name: x for name, x in arguments.items() if name not in formula.wide}
        self._arrays = {
            name: tf.reshape(x, [self._count, -1])
            for name, x in arguments.items()
            if name in formula.wide
        }

    def _block(self, tensor: Tensor, arrays: Tensors, i: Tensor) -> Tensor:
        read = {op.outputs[0].name for op in ancestors([tensor], self.scalars)} & set(arrays)
        known = {
            n: xla.dynamic_slice(x, [i, 0], self._shape) for n, x in arrays.items() if n in read
        }
        return self._formula.replay(tensor, self.scalars | known, self._shape)

    def _loop(self, turn: Callable[[Tensor, Any], Any], state: Any) -> Any:
        return tf.while_loop(
            lambda i, _: i < self._count, lambda i, state: (i + 1, turn(i, state)), (0, state)
        )[1]

    def work_out_scalars(self) -> None:
        """Make one pass for all the reductions that need no other, and so on to the last."""
        formula = self._formula
        waiting = [op for op in formula.ops if not formula.is_wide(op.outputs[0])]
        while waiting:
            reductions = [op for op in waiting if formula.reduces(op)]
            ready = [op for op in waiting if ancestors(op.inputs).isdisjoint(reductions)]
            for op in ready:
                if op not in reductions:
                    formula.replay(op.outputs[0], self.scalars, self._shape)
            if due := [op for op in ready if op in reductions]:
                self._reduce(due)
            waiting = [op for op in waiting if op not in ready]

    def _reduce(self, reductions: Sequence[tf.Operation]) -> None:
        # Memory serves several arrays at once fastest, so the longest formula goes first.
        reductions = sorted(reductions, key=lambda op: -len(ancestors(op.inputs)))

        def turn(i: Tensor, totals: list[Tensor]) -> list[Tensor]:
            joined: list[Tensor] = []
            for op, total in zip(reductions, totals, strict=True):
                join = REDUCTIONS[op.type][0]
                total, i = _in_order((join(total, self._block(op.inputs[0], self._arrays, i)), i))
                joined.append(total)
            return joined

        starts = [
            tf.fill(self._shape, tf.constant(REDUCTIONS[op.type][1], op.inputs[0].dtype))
            for op in reductions
        ]
        for op, totals in zip(reductions, self._loop(turn, starts), strict=True):
            reduce = getattr(tf.raw_ops, op.type)
            self.scalars[op.outputs[0].name] = reduce(input=totals, axis=[0, 1])

    def overwrite(self, new: Tensors) -> Tensors:
        """Return the arguments that `new` names, with its tensors written over them.

        They are written in order, so the weight, whose formula is the longest, goes first.
        """

        def turn(i: Tensor, arrays: Tensors) -> Tensors:
            waiting, held = dict(new), {}
            for name in new:
                block = self._block(waiting.pop(name), self._arrays | arrays, i)
                read_later = ancestors(waiting.values(), self.scalars)
                if any(op.outputs[0].name == name for op in read_later):
                    held[name] = block
                else:
                    arrays = arrays | {name: xla.dynamic_update_slice(arrays[name], block, [i, 0])}
                # Without an order, XLA would copy the whole array in each turn.
                arrays, held = _in_order((arrays, held))
            return arrays | {
                name: xla.dynamic_update_slice(arrays[name], block, [i, 0])
                for name, block in held.items()
            }

        arrays = self._loop(turn, {name: self._arrays[name] for name in new})
        return {name: tf.reshape(x, self._formula.shape) for name, x in arrays.items()}


def _in_order(values: Any) -> Any:
    """The same values, such that what uses any of them runs after all are made."""
    return tf.nest.pack_sequence_as(values, xla.optimization_barrier(*tf.nest.flatten(values)))
