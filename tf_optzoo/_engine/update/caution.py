"""Cautious updates and cautious decay, for any rule that subtracts a step from the weight."""

from keras import ops

from ..types import Step, Tensor, Tensors
from . import gradient_pass
from .operands import Operands

_LEAST_SHARE = 1e-3


def ruled(operands: Operands, gradient: Tensor, old: Tensors) -> Tensors:
    """The new weight and slots. The rule runs without decay, so that its step can be seen."""
    options, step, slots = operands.options, operands.step, dict(old)
    weight = slots.pop("weight")
    gradient = gradient_pass.penalized(operands, gradient, weight)
    undecayed = Step(**vars(step) | {"weight_decay": 0.0})
    new = operands.rule.apply(gradient, weight, slots, undecayed)
    descent = weight - new["weight"]
    if options.cautious_updates:
        descent = _where_it_descends(descent, gradient)
    if operands.plan.decays:
        decay = weight * (step.learning_rate * step.weight_decay)
        if options.cautious_decay:
            decay = decay * ops.cast(ops.sign(descent) * weight >= 0, decay.dtype)
        weight = weight - decay
    return new | {"weight": weight - descent}


def _where_it_descends(descent: Tensor, gradient: Tensor) -> Tensor:
    # A step too small to change its weight counts as kept, or the others would grow for it.
    kept = ops.cast((ops.sign(descent) * gradient >= 0) & (gradient != 0), descent.dtype)
    return descent * kept / ops.maximum(ops.mean(kept), _LEAST_SHARE)
