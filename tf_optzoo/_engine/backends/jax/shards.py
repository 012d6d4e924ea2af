"""Keeping XLA from gathering the weights in a step that does not move them."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax

from ...keras_private import layout_of
from ...types import Shape, Tensor, Variable


def _sharding(layout: Any) -> jax.sharding.Sharding:
    return getattr(layout, "backend_layout", layout)


@contextlib.contextmanager
def gathered_if(
    due: Tensor, weights: Sequence[Variable], divide: Callable[[Any, Shape], Any]
) -> Iterator[None]:
    """A context whose new `weights` stay in the layout from `divide`, unless they are `due`."""
    weights = [weight for weight in weights if layout_of(weight) is not None]
    whole = [_sharding(layout_of(weight)) for weight in weights]
    parts = [_sharding(divide(layout_of(weight), tuple(weight.shape))) for weight in weights]
    old = [weight.value for weight in weights]
    yield
    constrain = jax.lax.with_sharding_constraint
    new = constrain([weight.value for weight in weights], parts)
    chosen = jax.lax.cond(due, lambda: constrain(new, whole), lambda: constrain(old, whole))
    for weight, value in zip(weights, chosen, strict=True):
        weight.assign(value)
