"""Running the costly part of a rule once for all matrices of one shape."""

from collections.abc import Mapping

from keras import ops

from ..backends.active import Backend
from ..state.ledger import Entry
from ..types import Call, Inputs, Kernel, Refs, Tensor, Tensors
from . import gradient_pass, weight_pass
from .operands import Operands
from .plan import Options, Rule, compiles


def gather(operands: Operands) -> Tensors:
    """A kernel: one variable's matrices."""
    assert operands.rule.stacked is not None
    given = weight_pass.arguments(operands, gradient_pass.clipped(operands), operands.read())
    return {"matrices": operands.rule.stacked[0](*given, operands.step)}


def _transform(rule: Rule, refs: Refs, inputs: Inputs) -> Tensors:
    """A kernel: the rule's transform of all the inputs at once."""
    assert rule.stacked is not None
    whole = rule.stacked[1](ops.concatenate(list(inputs.each.values())))
    return dict(zip(inputs.each, ops.split(whole, len(inputs.each)), strict=True))


def transformed(
    backend: Backend, options: Options, matrices: Mapping[Entry, Tensor]
) -> dict[Entry, Tensor]:
    """What each variable's update takes as `step.transformed`."""
    alike: dict[tuple[object, ...], list[Entry]] = {}
    for entry, stack in matrices.items():
        alike.setdefault((entry.dtype, *stack.shape), []).append(entry)
    results: dict[Entry, Tensor] = {}
    for entries in alike.values():
        inputs = Inputs(each={str(i): matrices[entry] for i, entry in enumerate(entries)})
        call = Call(Kernel(_transform, (options.rule,)), {}, inputs, compiles(options.jit_compile))
        outputs = backend.run(call)
        results |= {entry: outputs[str(i)] for i, entry in enumerate(entries)}
    return results
