"""Layer-wise learning-rate decay: the nearer a layer is to the input, the less it moves."""

import collections
import re
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import keras

from ..._engine.options import checks as check
from ..._engine.options.groups import Group
from ..._engine.types import Variable

__all__ = ["layer_decay"]

# As in `transformer_layer_3`, `decoder_block_0`, `conv2_block1_1_conv` and `block1a_se_reduce`.
_NUMBERED_BLOCK = re.compile(r".*?(?:block|layer)s?_?\d+[a-z]?(?![a-z\d])", re.IGNORECASE)
_MOST_SINGLE_LAYERS = 32

_decay = check.Number("a number in (0, 1]", lambda x: 0 < x <= 1)


def layer_decay(model: keras.Model | Sequence[Any], decay: float = 0.8) -> list[Group]:
    """Return groups that lower the learning rate from the head down, for fine-tuning.

    The last of `n` stages keeps the optimizer's learning rate, and stage `i`, from 1, has the
    multiplier `decay^(n − i)`. A model's stages are all that precedes its first block, then each
    block, then all that follows the last. A block is a layer of a repeated class that holds other
    layers, or the layers whose names share a part such as `layer_3` or `block2`. In a small model
    with no blocks, each layer with weights is a stage.

    Args:
        model: A built model, such as a KerasHub backbone or task. Or the stages from input to
            output, each a layer or a list of layers or variables.
        decay: The ratio of each stage's learning rate to the next one's. Defaults to 0.8.

    Returns:
        One group for each stage, from input to output.

    Example:
        >>> layers = [keras.layers.Dense(4) for _ in range(3)]
        >>> model = keras.Sequential([keras.Input((4,)), *layers])
        >>> groups = tf_optzoo.layer_decay(model, 0.5)
        >>> [group.lr_multiplier for group in groups]
        [0.25, 0.5, 1.0]
        >>> model.compile(tf_optzoo.AdamW(1e-4, groups=groups), "mse")
    """
    decay = _decay("decay", decay)
    if isinstance(model, keras.Model):
        stages = _stages(model)
    elif isinstance(model, list | tuple) and model:
        # `model.layers` has activations and dropout too, which should not count as depth.
        stages = [stage for stage in model if not _is_weightless(stage)]
    else:
        raise check.invalid("model", "a Keras 3 model, or a list of layers", model)
    if not stages:
        raise ValueError("`model` has no weights. Build it first, as by calling it on a batch.")
    return [Group(stage, decay ** (len(stages) - i)) for i, stage in enumerate(stages, start=1)]


def _is_weightless(stage: Any) -> bool:
    return isinstance(stage, keras.Layer) and stage.built and not stage.weights


def _stages(model: keras.Model) -> list[Any]:
    layers = dict(_layers(model, ""))
    blocks = dict(_blocks(layers))
    if not any(blocks.values()):
        if len(layers) > _MOST_SINGLE_LAYERS:
            raise ValueError(
                f"Found no blocks among the {len(layers)} layers of {model.name!r}. Pass a list of "
                "the stages instead, from input to output, each a layer or a list of layers."
            )
        blocks = {id(v): name for name, layer in reversed(layers.items()) for v in layer.weights}
    stages: dict[Hashable, list[Variable]] = {}
    waiting: list[Variable] = []
    for variable in {id(v): v for layer in layers.values() for v in layer.weights}.values():
        block = blocks[id(variable)]
        if block is None:
            waiting.append(variable)
            continue
        if waiting and not stages:
            stages["stem"], waiting = waiting, []
        # What lies between two blocks, such as downsampling, joins the later one.
        stages.setdefault(block, []).extend([*waiting, variable])
        waiting = []
    return [stage for stage in [*stages.values(), waiting] if stage]


def _layers(model: keras.Model, prefix: str) -> Iterator[tuple[str, keras.Layer]]:
    """The layers with weights, from input to output, named with the models that enclose them."""
    for layer in model.layers:
        if isinstance(layer, keras.Model):
            yield from _layers(layer, f"{prefix}{layer.name}/")
        elif layer.weights:
            yield f"{prefix}{layer.name}", layer


def _blocks(layers: dict[str, keras.Layer]) -> Iterator[tuple[int, Hashable]]:
    """Yield each variable's `id` and its block, or `None`. A tied weight's first use comes last."""
    classes = collections.Counter(type(layer) for layer in layers.values())
    for name, layer in reversed(layers.items()):
        owners = {variable.path.rpartition("/")[0] for variable in layer.weights}
        # Keras' own layers, such as attention, are only ever parts of a block.
        is_block = len(owners) > 1 and not type(layer).__module__.startswith("keras.")
        for variable in layer.weights:
            inside = variable.path.partition(f"{layer.name}/")[2]
            if is_block and classes[type(layer)] > 1 and not _NUMBERED_BLOCK.match(inside):
                yield id(variable), name
            else:
                numbered = _NUMBERED_BLOCK.match(f"{name}/{inside}")
                yield id(variable), numbered and numbered[0]
