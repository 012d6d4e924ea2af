"""What `Auto` learns from the gradients of the whole model.

norm     their usual norm, and the `factor` that divides and clips this one
reach    how large the steps of pretrained layers are
scale_i  how large the outputs of each output layer must be
"""

import math
from collections.abc import Mapping

import numpy as np
from keras import ops

from ..._engine.backends.active import Backend
from ...parts import Slot, Step, Tensor, Tensors, Variable, ratio_or, toward
from . import rates

_NORM_SHARE, _LARGEST_NORM = 0.05, 1e18
_SCALE_SHARE, _REACH_SHARE = 0.2, 0.1
_SETTLED_AGE = 1e4  # Far past `scale_steps`.
HEAD_SUMS = ("pull", "gradient", "weight", "steps")


def whole_model_state(heads: int) -> dict[str, Slot]:
    state = dict.fromkeys(("factor", "age", "averaged"), Slot())
    state |= dict.fromkeys(("norm", "calm", "memory"), Slot(1.0))
    state |= {"reach": Slot(rates.CONSTANTS.first_reach)} | _pull_slots("reach")
    for name in scale_names(heads):
        state |= {name: Slot(1.0), f"{name}_bound": Slot(), f"{name}_first": Slot()}
        state |= _pull_slots(name)
    return state


def settle(state: Mapping[str, Variable]) -> None:
    """Keep the output layers as they are, in a run that another algorithm has begun."""
    Backend.assign_everywhere(state["age"], np.array(_SETTLED_AGE, state["age"].dtype))


def scale_names(heads: int) -> list[str]:
    return [f"scale_{head}" for head in range(heads)]


def _pull_slots(name: str) -> dict[str, Slot]:
    return {f"{name}_pull": Slot(), f"{name}_strength": Slot()}


def advanced(totals: Tensors, step: Step, heads: int) -> Tensors:
    """`totals` has the gradient's squared norm, and its pull on the reach and on each scale.

    A pull is how fast the loss falls as the last steps, or an output layer, are made larger.
    """
    c, state = rates.CONSTANTS, step.state
    norm = ops.minimum(ops.sqrt(totals["square"]), _LARGEST_NORM)
    usual = ops.where(step.first | (state["norm"] == 0), norm, state["norm"])
    factor = ratio_or(0.0, 1.0, ops.maximum(usual, norm / 2))
    updated = toward(usual, ops.minimum(norm, 2 * usual), _NORM_SHARE)
    new = {"norm": ops.where(norm > 0, updated, usual), "factor": factor}
    new["age"] = state["age"] + step.pace
    agreement, tallies = _agreement("reach", factor * totals["reach"], step, _REACH_SHARE)
    growth = c.reach_rate * ops.maximum(agreement - c.reach_threshold, 0)
    new |= tallies | {"reach": ops.minimum(state["reach"] * ops.exp(growth), c.largest_reach)}
    for name in scale_names(heads):
        new |= _rescaled(name, totals, factor, step)
    # Until the outputs have their scale, every gradient says the same, and would undo the rest.
    changes = ops.stack([ops.log(new[name] / state[name]) for name in scale_names(heads)])
    change = ops.max(ops.abs(changes))
    # Meanwhile the variables' shares of the gradient shift, and second moments must keep up.
    return new | {
        "calm": ops.maximum(1 - c.scale_pause * change, 0),
        "memory": ops.exp(-2 * change),
    }


def head_sums(gradient: Tensor, weight: Tensor, step: Step) -> Tensors:
    """One variable's share of an output layer's pull, and of three squared norms."""
    own = step.treatment
    size = rates.CONSTANTS.scale_least_steps * own.rate * output_scale(own, step.state)
    return {
        "pull": -ops.sum(gradient * weight),
        "gradient": ops.sum(gradient * gradient),
        "weight": ops.sum(weight * weight),
        "steps": size * size * math.prod(weight.shape) * (own.role == "output"),
    }


def _rescaled(name: str, totals: Tensors, factor: Tensor, step: Step) -> Tensors:
    """An output layer grows or shrinks while that is plainly what the first gradients ask for."""
    c, state = rates.CONSTANTS, step.state
    agreement, new = _agreement(name, factor * totals[f"{name}_pull"], step, _SCALE_SHARE)
    gradient = ops.sqrt(totals[f"{name}_gradient"])
    first = ops.where(state[f"{name}_first"] > 0, state[f"{name}_first"], gradient)
    largest_pull = factor * gradient * ops.sqrt(totals[f"{name}_weight"])
    bound = toward(state[f"{name}_bound"], largest_pull, _SCALE_SHARE)
    # A classifier is pulled to grow as steadily, but by a small part of its gradient.
    is_too_small = new[f"{name}_pull"] > c.scale_cosine * bound
    # Weights that start at zero first grow by their ordinary steps.
    is_too_small &= totals[f"{name}_weight"] > totals[f"{name}_steps"]
    # Outputs of the wrong sign are pulled to shrink too, but that leaves their gradient as it was.
    is_too_large = (agreement < 0) & (gradient < 2 * c.scale_tolerance * state[name] * first)
    direction = ops.cast(is_too_small, bound.dtype) - ops.cast(is_too_large, bound.dtype)
    excess = ops.maximum(ops.sign(totals[f"{name}_pull"]) * agreement - c.scale_threshold, 0)
    fading = step.pace * ops.exp(-ops.square(state["age"] / c.scale_steps))
    growth = ops.exp(c.scale_rate / (1 - c.scale_threshold) * fading * direction * excess)
    return new | {name: state[name] * growth, f"{name}_bound": bound, f"{name}_first": first}


def _agreement(name: str, pull: Tensor, step: Step, share: float) -> tuple[Tensor, Tensors]:
    """How steadily the recent pulls have had one sign, from −1 to 1, and the sums behind that."""
    mean = toward(step.state[f"{name}_pull"], pull, share)
    strength = toward(step.state[f"{name}_strength"], ops.abs(pull), share)
    trust = ops.minimum(step.count * share, 1)
    tallies = {f"{name}_pull": mean, f"{name}_strength": strength}
    return trust * ratio_or(0.0, mean, strength), tallies


def output_scale(own: rates.Treatment, state: Tensors) -> Tensor:
    """The part of an output layer's estimate that ordinary steps do not make up for, or else 1."""
    if own.head is None:
        return 1.0
    scale, tolerance = state[f"scale_{own.head}"], rates.CONSTANTS.scale_tolerance
    return ops.maximum(scale / tolerance, 1) * ops.minimum(scale * tolerance, 1)
