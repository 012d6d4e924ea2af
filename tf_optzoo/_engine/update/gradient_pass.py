"""From a raw gradient to the one that a rule takes: unscaled, accumulated, clipped, penalized.

Each pass derives it anew, so no copy of the gradients is ever stored.
"""

import math

from keras import ops

from ..options.clipper import GlobalClipper, TensorClipper
from ..state.codes import Blockwise
from ..types import Tensor, Tensors
from .operands import Operands


def summed(operands: Operands) -> Tensor:
    """The unscaled gradient, plus what has accumulated."""
    options = operands.options
    if operands.inputs.gradient is None:
        return operands.refs["accumulator"].read()
    gradient = operands.cast(operands.inputs.gradient)
    if options.loss_scale:
        gradient = gradient / options.loss_scale
    if options.accumulation_steps:
        gradient = operands.refs["accumulator"].read() + gradient
    return gradient


def averaged(operands: Operands) -> Tensor:
    """The mean over the calls that make up the update."""
    if operands.options.accumulation_steps:
        return summed(operands) / operands.scalars.gate["calls"]
    return summed(operands)


def clipped(operands: Operands, before_stage: int | None = None) -> Tensor:
    gradient = averaged(operands)
    for stage, clipper in operands.options.stages:
        if stage == before_stage:
            break
        if isinstance(clipper, GlobalClipper):
            gradient = gradient * operands.cast(operands.inputs.factors[stage])
        elif isinstance(clipper, TensorClipper):
            weight = (
                operands.cast(operands.refs["weight"].read()) if clipper.needs_weights else None
            )
            gradient = clipper.at(operands.scalars.for_clipper(stage)).clip(gradient, weight)
    return gradient


def penalized(operands: Operands, gradient: Tensor, weight: Tensor) -> Tensor:
    settings = operands.plan.settings
    if settings.l1:
        gradient = gradient + settings.l1 * ops.sign(weight)
    if settings.l2:
        gradient = gradient + settings.l2 * weight
    return gradient


def accumulated(operands: Operands) -> tuple[Operands, Tensors]:
    """The operands with the touched rows of the whole cycle, and the new accumulating slots."""
    if not operands.options.accumulation_steps:
        return operands, {}
    inputs, kept = operands.inputs, {"accumulator": summed(operands)}
    if isinstance(operands.plan.storage.codes.get("accumulator"), Blockwise):
        # A block's maximum may pass over a NaN, and the bad batch would go unnoticed.
        kept = {name: ops.where(ops.isnan(x), math.inf, x) for name, x in kept.items()}
    if "accumulated_rows" in operands.refs:
        now = inputs.gradient is not None if inputs.touched is None else inputs.touched
        kept["accumulated_rows"] = operands.refs["accumulated_rows"].read() + operands.cast(now)
        operands = operands.touching(kept["accumulated_rows"] > 0)
    return operands, {name: operands.where("due", ops.zeros_like(x), x) for name, x in kept.items()}


# Kernels that only read.


def measure_nonfinite(operands: Operands) -> Tensors:
    gradient = summed(operands)
    if any(clipper.bounds_gradient for _, clipper in operands.options.stages):
        return {"nonfinite": operands.cast(~ops.all(ops.isfinite(gradient)))}
    # A second moment would overflow with the square, and turn the weights to NaN.
    return {"nonfinite": operands.cast(~ops.isfinite(ops.sum(gradient * gradient)))}
