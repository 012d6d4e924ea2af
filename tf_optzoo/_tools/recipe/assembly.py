"""`recipe`, which puts roles, rates and a schedule together as one optimizer."""

import math
from typing import Any, Literal

import keras

from ..._engine.options import checks as check
from ..._engine.options.groups import Group
from ..._engine.options.selection import PartOf
from ..._engine.state.needs import SMALLEST_CODED
from ..._engine.types import Variable
from ...optimizers import Muon
from ..groups.matrices import check_built, matrix_groups
from .rates import Constants, Treatment, schedule, treatments
from .roles import parts_of

_LOW_MEMORY = {"state_dtype": "int4", "accumulation_dtype": "int8"}


def recipe(
    model: keras.Layer,
    steps: int,
    *,
    pretrained: Any = False,
    lr_multiplier: float = 1.0,
    memory: Literal["normal", "low"] = "normal",
    **options: Any,
) -> Muon:
    """Return an optimizer for this model and this length of run, with nothing left to tune.

    Hidden matrices take Muon, in blocks where the whole would cost more than its layer does.
    Embeddings, the output layer, biases and normalization scales take AdamW. Each has a learning
    rate that follows from its shape and from `steps`. The rates warm up, and fall to zero at the
    last step. Weights decay, and the gradients' global norm is limited to 1.

    The result is an ordinary `Muon`, whose `summary()` shows what each variable got.

    Args:
        model: The built model or layer that will be trained.
        steps: The number of batches in the whole run, also with gradient accumulation.
            `count_steps` finds it from the arguments of `fit`.
        pretrained: The layers that are already trained, which take small AdamW steps with no decay.
            `True` means all but the output layer. Or name them, as for `Group`'s `match`; pass the
            model itself if its output layer is trained too. LoRA factors get a rate of their own.
            Defaults to `False`.
        lr_multiplier: A factor on every learning rate. If you have time for three runs, try 0.3, 1
            and 3. Defaults to 1.
        memory: `"low"` keeps about 0.55 bytes of state for each weight, in place of 4 to 8. Large
            matrices then take AdamW too, so a model that starts from scratch learns more slowly.
            The state is int4, and gradients accumulate in int8. Defaults to `"normal"`.
        **options: Other arguments of `Muon`, such as `state_dtype`, `shard_state` or
            `gradient_accumulation_steps`. They replace the recipe's own. `groups` come after
            the recipe's.

    Example:
        >>> layers = [keras.layers.Dense(16, "relu"), keras.layers.Dense(1)]
        >>> model = keras.Sequential([keras.Input((4,)), *layers])
        >>> x = np.random.rand(64, 4)
        >>> steps = tf_optzoo.count_steps(x, epochs=5)
        >>> model.compile(tf_optzoo.recipe(model, steps), loss="mse")
        >>> history = model.fit(x, x.sum(1), epochs=5, verbose=0)
    """
    check_built("recipe", model, wholly=True)
    if "learning_rate" in options:
        raise TypeError(
            "`recipe` chooses the learning rates, so it takes no `learning_rate`. To scale them "
            "all, pass `lr_multiplier`."
        )
    batches = options.get("gradient_accumulation_steps") or 1
    updates = check.period("steps", steps) // check.period("gradient_accumulation_steps", batches)
    lr_multiplier = check.positive("lr_multiplier", lr_multiplier)
    is_low = check.choice("normal", "low")("memory", memory) == "low"
    options = _LOW_MEMORY | options if is_low else options
    return _assembled(model, max(updates, 1), pretrained, lr_multiplier, options, is_low)


def _assembled(
    model: keras.Layer,
    updates: int,
    pretrained: Any,
    lr_multiplier: float,
    options: dict[str, Any],
    is_low: bool,
) -> Muon:
    parts, constants = parts_of(model, pretrained), Constants()
    alike: dict[Treatment, list[Variable]] = {}
    # Muon's momentum would stay in float32.
    given = treatments(parts, updates, constants, SMALLEST_CODED - 1 if is_low else math.inf)
    for part, treatment in zip(parts, given, strict=True):
        alike.setdefault(treatment, []).append(part.variable)
    # The optimizer's own rate, which logs show, is that of the most weights.
    peak = max(alike, key=lambda own: _size(alike[own])).learning_rate
    whole = tuple(model.weights)
    groups = [
        Group(
            PartOf.of(whole, variables),
            lr_multiplier=rate / peak,
            weight_decay=None if decay and "weight_decay" in options else decay,
            layer_adaptation=takes_muon,
            matrix_block=block,
            required=False,
        )
        for (rate, decay, takes_muon, block), variables in alike.items()
    ]
    own_groups = check.sequence_of(Group)("groups", options.get("groups", ()))
    arguments = {
        "coefficients": "cubic",
        "momentum": constants.momentum,
        "beta_1": constants.beta_1,
        "beta_2": constants.beta_2,
        "global_clipnorm": None if options.get("clipnorm") or options.get("clipvalue") else 1.0,
        **options,
        "groups": [*matrix_groups(model, output=None), *groups, *own_groups],
    }
    return Muon(schedule(lr_multiplier * peak, updates, constants), **arguments)


def _size(variables: list[Variable]) -> int:
    return sum(math.prod(variable.shape) for variable in variables if variable.trainable)
