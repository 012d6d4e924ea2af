"""Each variable's peak learning rate and weight decay, from its role, its shape and the run.

No weight's value is read. So a model that is rebuilt to resume gets the same rates.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...schedules import WarmupStableDecay
from .cost import block_for
from .roles import Part

# The run and the shapes at which the constants are stated. Below the others, no rate grows.
_UPDATES = 1000
_FEWEST_UPDATES, _FEWEST_ROWS, _FEWEST_INPUTS = 200, 128, 32
_FEWEST_WEIGHTS = 10_000
_MOST_ROWS = 10_000  # No task that set the constants has a larger table.
_MUON_STEP = 0.2  # The root mean square of Muon's step, at a learning rate of 1.


@dataclass(frozen=True)
class Constants:
    """Chosen with `benchmarks.recipe.calibration`. docs/choosing.md explains them."""

    matrix: float = 0.025
    table: float = 0.06
    head: float = 0.03
    vector: float = 0.03
    length_power: float = 0.25
    rows_power: float = 0.4
    inputs_power: float = 0.5
    shrinkage: float = 2.0
    rows_shrinkage: float = 0.4
    warm_up: float = 0.05
    hold: float = 0.45
    momentum: float = 0.9
    beta_1: float = 0.8
    beta_2: float = 0.99
    pretrained: float = 0.5
    lora: float = 10.0
    adam_matrix: float = 0.3
    block_power: float = 0.4


class Treatment(NamedTuple):
    """What one variable gets."""

    learning_rate: float
    weight_decay: float
    takes_muon: bool
    block: int | None = None


def schedule(peak: float, updates: int, constants: Constants) -> WarmupStableDecay:
    warm_up, hold = int(constants.warm_up * updates), int(constants.hold * updates)
    return WarmupStableDecay(peak, warm_up, hold, updates - warm_up - hold)


def treatments(
    parts: Sequence[Part], updates: int, constants: Constants, largest_for_muon: float = math.inf
) -> list[Treatment]:
    length = (_UPDATES / max(updates, _FEWEST_UPDATES)) ** constants.length_power
    # Adam moves each weight by about its rate, so this fixes the length of the whole step.
    gentle = constants.pretrained / math.sqrt(_matrix_weights(parts))

    def treatment(part: Part) -> Treatment:
        if part.role == "lora":
            return Treatment(length * gentle * constants.lora, 0.0, False)
        if part.is_pretrained:
            return Treatment(length * gentle, 0.0, False)
        rate = length * _from_scratch(part, constants)
        takes_muon = part.role == "matrix" and math.prod(part.variable.shape) <= largest_for_muon
        if part.role == "matrix" and not takes_muon:
            rate *= constants.adam_matrix
        block = block_for(part.inputs, part.outputs, part.positions) if takes_muon else None
        if block:  # Blocks may all step in one direction, which the whole matrix would take once.
            rate *= min(1, block / min(part.inputs, part.outputs)) ** constants.block_power
        decay = _shrinkage(part, constants) / (rate * max(updates, _FEWEST_UPDATES))
        return Treatment(rate, decay, takes_muon, block)

    return [treatment(part) for part in parts]


def _from_scratch(part: Part, constants: Constants) -> float:
    if part.role == "matrix":  # The step is a share of the size that Glorot's initializer gives.
        return constants.matrix * math.sqrt(2 / (part.inputs + part.outputs)) / _MUON_STEP
    if part.role == "table":  # Adam's steps are larger on rows that are seldom seen.
        return constants.table * min(1, _FEWEST_ROWS / part.inputs) ** constants.rows_power
    if part.role == "head":
        return constants.head * min(1, _FEWEST_INPUTS / part.inputs) ** constants.inputs_power
    return constants.vector


def _shrinkage(part: Part, constants: Constants) -> float:
    """A whole run at the peak rate would shrink the weights by `exp(-shrinkage)`."""
    if part.role == "table":  # A large table can learn its few examples of each row by heart.
        rows = min(max(part.inputs, _FEWEST_ROWS), _MOST_ROWS)
        return constants.shrinkage * (rows / _FEWEST_ROWS) ** constants.rows_shrinkage
    return 0.0 if part.role == "vector" else constants.shrinkage


def _matrix_weights(parts: Sequence[Part]) -> int:
    sizes = [math.prod(part.variable.shape) for part in parts if part.role == "matrix"]
    return max(sum(sizes), _FEWEST_WEIGHTS)
