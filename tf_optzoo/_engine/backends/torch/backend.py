"""Kernels as PyTorch ops, outside autograd. Weights that share a formula are updated together."""

import dataclasses
import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import torch

from ...keras_private import in_stateless_scope
from ...types import Call, Kernel, Shares, Tensor, Tensors, Variable
from ..plain import Function, PlainBackend, run_on_values
from ..sharded import Sharded
from . import distributed
from .precision import exact_products
from .replay.program import Program, record
from .replay.tape import Tape

# The most elements to update together, which bounds the memory of each temporary.
_LARGEST_BATCH, _LARGEST_BATCH_ON_CPU = 1 << 25, 1 << 20
# An update is taped when it has come this often, which a loop of a few steps would not repay.
_TAPED_AFTER = 3


def _evaluate(kernel: Kernel, values: Tensors, inputs: Tensors) -> tuple[Tensors, Tensors]:
    written, outputs = run_on_values(kernel, values, inputs)
    # Assignment is in place here, so a result must not be another variable's memory.
    live = {id(value) for value in values.values()}

    def apart(results: Tensors) -> Tensors:
        return {name: x.clone() if id(x) in live else x for name, x in results.items()}

    return apart(written), apart(outputs)


def _is_plain_on_cpu(x: Tensor) -> bool:
    return type(x) in (torch.Tensor, torch.nn.Parameter) and x.is_cpu


class TorchBackend(PlainBackend):
    batches_calls = True
    fuses, slab_size = False, 1 << 19
    _is_repeatable = True  # Whether every kernel of this update has been a `Program`.
    _tape: Tape | None = None  # The one that is being recorded.

    @torch.no_grad()
    def run_update(self, key: Hashable, update: Callable[..., None], *inputs: Tensor) -> None:
        if in_stateless_scope():
            return update(*inputs)
        key = (key, tuple(None if x is None else (x.dtype, x.device, x.stride()) for x in inputs))
        seen, self._is_repeatable = self.compiled.get(key, 0), True
        if isinstance(seen, Tape):
            seen.replay([x for x in inputs if x is not None])
        elif seen < _TAPED_AFTER:
            update(*inputs)
            self.compiled[key] = seen + 1 if self._is_repeatable else 0
        else:
            # The tape knows a tensor by its identity, and one may be given twice.
            apart = [x if x is None else x.detach() for x in inputs]
            self._tape = tape = Tape([x for x in apart if x is not None])
            try:
                with tape:
                    update(*apart)
            finally:
                self._tape = None
            self.compiled[key] = tape

    def evaluate(self, call: Call, values: Tensors) -> tuple[Tensors, Tensors]:
        with torch.no_grad():
            return _evaluate(call.kernel, values, call.inputs.flat())

    def run(self, call: Call) -> dict[Any, Tensor]:
        return self.run_all([call])[0]

    @torch.no_grad()
    def run_all(self, calls: Sequence[Call]) -> list[Tensors]:
        can_replay, calls = not in_stateless_scope(), list(map(_with_pieces, calls))
        results: list[Tensors] = [{} for _ in calls]
        values = [{name: v.value for name, v in call.variables.items()} for call in calls]
        inputs = [call.inputs.flat() for call in calls]
        batches: dict[tuple[Program, Hashable], list[int]] = {}
        for i, call in enumerate(calls):
            if call.in_slabs and can_replay and _is_plain_on_cpu(values[i]["weight"]):
                in_slabs = dataclasses.replace(call, kernel=call.in_slabs)
                results[i], self._is_repeatable = super().run(in_slabs), False
            elif program := can_replay and call.jit and self._program(call, values[i], inputs[i]):
                batches.setdefault((program, call.batch), []).append(i)
            else:
                results[i], self._is_repeatable = super().run(call), False
        for (program, _), members in batches.items():
            for part in _parts(members, values):
                arguments = [(values[i], inputs[i]) for i in part]
                for i, outputs in zip(part, program.run(arguments), strict=True):
                    results[i] = outputs
        return results

    def _program(self, call: Call, values: Tensors, inputs: Tensors) -> Program | None:
        arguments = (*values.items(), *inputs.items())
        if any(type(x) not in (torch.Tensor, torch.nn.Parameter) for _, x in arguments):
            return None  # The ops on a sharded tensor depend on its layout.
        key = (
            call.kernel,
            tuple((n, x.shape, x.stride(), x.dtype, x.device) for n, x in arguments),
        )
        if key not in self.compiled:
            program = record(functools.partial(_evaluate, call.kernel), values, inputs)
            # Weights of other shapes mostly give the same ops.
            self.compiled[key] = program and self.compiled.setdefault(program.signature, program)
        return self.compiled[key]

    @staticmethod
    def rows_of(x: Tensor, start: Tensor, count: int) -> Tensor:
        return x[start : start + count]

    @staticmethod
    def with_rows(x: Tensor, start: Tensor, rows: Tensor) -> Tensor:
        x[start : start + len(rows)] = rows
        return x

    @staticmethod
    def untransformed(function: Function) -> Function:
        # `torch.compile` would break its graph at each of the engine's caches.
        return torch.compiler.disable(function)

    @staticmethod
    def is_tracing() -> bool:
        return torch.compiler.is_compiling()

    @staticmethod
    def with_exact_products(function: Function) -> Function:
        return exact_products()(function)

    @staticmethod
    def bitcast(x: Tensor, dtype: str) -> Tensor:
        return x.view(getattr(torch, dtype))

    @staticmethod
    def norm(x: Tensor) -> Tensor:
        # In float64, no square of a float32 overflows, so one op with a `foreach` form will do.
        has_float64 = x.device.type in ("cpu", "cuda", "meta")
        if type(x) is torch.Tensor and x.dtype == torch.float32 and has_float64:
            return torch.linalg.vector_norm(x, dtype=torch.float64).to(x.dtype)
        return PlainBackend.norm(x)

    def shard_count(self) -> int:
        return distributed.shard_count()

    without_gradients = staticmethod(torch.no_grad)
    sharded = staticmethod(distributed.ShardedOverProcesses)
    replica_index = staticmethod(distributed.replica_index)

    def gather_from_replicas(self, x: Tensor) -> Tensor:
        return self._collective(distributed.gather, x)

    def share_weights(self, weights: Sequence[tuple[Variable, Shares]], due: Tensor) -> None:
        self._collective(functools.partial(distributed.share_weights, weights), due)

    def _collective(self, function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        return self._tape.as_one_op(function, x) if self._tape else function(x)

    @staticmethod
    def as_gradient(value: Any, dtype: str) -> Tensor:
        if type(value) is torch.Tensor and not value.requires_grad:
            return value if value.layout is torch.strided else value.to_dense()
        return PlainBackend.as_gradient(value, dtype).detach().to_dense()


def _with_pieces(call: Call) -> Call:
    variables = {n: v.here() if isinstance(v, Sharded) else v for n, v in call.variables.items()}
    return dataclasses.replace(call, variables=variables)


def _parts(members: list[int], values: Sequence[Tensors]) -> list[list[int]]:
    sizes = (max((x.numel() for x in values[i].values()), default=0) for i in members)
    on_cpu = any(x.is_cpu for x in values[members[0]].values())
    largest = _LARGEST_BATCH_ON_CPU if on_cpu else _LARGEST_BATCH
    return [members[batch] for batch in distributed.batches_of(sizes, largest)]
