"""The part that each variable plays in a model, read from its layer and its shape."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import keras

from ..._engine.keras_private import all_layers
from ..._engine.options import selection
from ..._engine.options.checks import shown
from ..._engine.options.default_axes import is_guessed, resolve_with_matrices
from ..._engine.options.groups import BIASES, Settings
from ..._engine.types import Variable
from ..groups.matrices import NORMALIZATIONS, matrix_groups, output_layers
from .cost import positions_in

Role = Literal["matrix", "table", "head", "vector", "lora"]


@dataclass(frozen=True)
class Part:
    """A variable's role. A table's `inputs` are its rows. An example uses it `positions` times."""

    variable: Variable
    role: Role
    inputs: int
    outputs: int
    is_pretrained: bool
    positions: float


def parts_of(model: keras.Layer, pretrained: Any) -> list[Part]:
    """Frozen variables are included, since they may be unfrozen later."""
    variables = [v for v in model.weights if keras.backend.is_float_dtype(v.dtype)]
    heads = tuple(output_layers(model))
    scales = tuple(x for x in all_layers(model) if isinstance(x, NORMALIZATIONS))
    in_head, is_scale, is_bias = (selection.select(x, variables) for x in (heads, scales, BIASES))
    settings = resolve_with_matrices(matrix_groups(model, output=None), variables)
    known = _pretrained(pretrained, variables, in_head)
    positions = positions_in(model)
    return [
        Part(
            v,
            _role(v, own, in_head[i], is_scale[i] or is_bias[i]),
            *_sides(v, own),
            known[i],
            positions.get(id(v), 1),
        )
        for i, (v, own) in enumerate(zip(variables, settings, strict=True))
    ]


def _role(variable: Variable, settings: Settings, in_head: bool, is_vector: bool) -> Role:
    if variable.name.startswith("lora_"):
        return "lora"
    if is_vector or len(variable.shape) < 2:
        return "vector"
    if in_head:
        return "head"
    # AdamW needs no axes, so it is safe where they are not known.
    return "matrix" if settings.matrix and not is_guessed(variable, settings) else "table"


def _sides(variable: Variable, settings: Settings) -> tuple[int, int]:
    if settings.matrix:
        return settings.matrix.stacked_shape[1:]
    return math.prod(variable.shape[:-1]), math.prod(variable.shape[-1:])


def _pretrained(given: Any, variables: list[Variable], in_head: list[bool]) -> list[bool]:
    if isinstance(given, bool):
        return [given and not is_new for is_new in in_head]
    chosen = selection.select(selection.checked("pretrained", given), variables)
    if not any(chosen):
        raise selection.nothing_matched(f"`pretrained={shown(given)}`", variables)
    return chosen
