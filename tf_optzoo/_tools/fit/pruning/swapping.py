"""Lets pruning mask the weights that another callback swaps in, whichever is listed first."""

import weakref
from collections.abc import Callable

import keras

_FOLLOWERS: weakref.WeakKeyDictionary[keras.callbacks.Callback, weakref.WeakMethod] = (
    weakref.WeakKeyDictionary()
)


def follow_swaps(callback: keras.callbacks.Callback, method: Callable[[], None]) -> None:
    _FOLLOWERS[callback] = weakref.WeakMethod(method)


def after_swap(swapper: keras.callbacks.Callback) -> None:
    for callback, reference in list(_FOLLOWERS.items()):
        # The callbacks of one `fit` share its dict of parameters.
        if callback.params is swapper.params and (method := reference()):
            method()
