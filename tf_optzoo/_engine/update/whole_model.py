"""The kernels that turn a number from each variable into numbers for all of them."""

from keras import ops

from ..backends.active import Backend
from ..options.clipper import GlobalClipper
from ..types import Inputs, Refs, Tensors
from . import gradient_pass
from .operands import Operands
from .plan import Rule
from .step_table import Layout, Scalars


def measure_norm(operands: Operands, before_stage: int) -> Tensors:
    """One variable's number for `clip`."""
    return {"norm": Backend.norm(gradient_pass.clipped(operands, before_stage))}


def clip(layout: Layout, dtype: str, rule: Rule, stage: int, refs: Refs, inputs: Inputs) -> Tensors:
    """A global clipper's factor, from each variable's `norm`."""
    scalars, clipper = layout.read(inputs, dtype), rule.clippers[stage]
    assert isinstance(clipper, GlobalClipper)
    old = {name: ref.read() for name, ref in refs.items()}
    current = clipper.at(scalars.for_clipper(stage))
    factor, new = current.factor(Backend.norm(inputs.each["norm"]), dict(old))
    rule.check_names(f"clipping: {type(clipper).__name__}.factor", new, old)
    _write(scalars, refs, new)
    return {"factor": factor}


def advance(layout: Layout, dtype: str, rule: Rule, refs: Refs, inputs: Inputs) -> Tensors:
    """The rule's new whole-model state, from each variable's measures."""
    assert rule.advance is not None
    scalars = layout.read(inputs, dtype)
    old = {name: ref.read() for name, ref in refs.items()}
    totals = {name: ops.sum(shares) for name, shares in inputs.each.items()}
    new = rule.advance(totals, scalars.for_rule(rule, state=old))
    rule.check_names("advance", new, old)
    _write(scalars, refs, new)
    return old | new


def _write(scalars: Scalars, refs: Refs, new: Tensors) -> None:
    applies = scalars.gate.get("applies")
    for name, value in new.items():
        refs[name].write(value if applies is None else ops.where(applies, value, refs[name].read()))
