"""The changes that a table row cannot express. Importing a module registers its rules."""

from . import (
    arithmetic,
    flags,
    keras_optimizers,
    losses,
    misspellings,
    recurrent,
    selection,
    tensors,
    variables,
)

__all__ = [
    "arithmetic",
    "flags",
    "keras_optimizers",
    "losses",
    "misspellings",
    "recurrent",
    "selection",
    "tensors",
    "variables",
]
