"""The one way in which callbacks add to a model's compiled training step.

A callback asks for its `Addition` before each call of the model's `train_function`. That one call
runs a second function, which Keras has compiled from the step with all additions. The model keeps
its own function otherwise, so an error or an interrupt leaves nothing behind.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import keras

Function = Callable[..., Any]


class Addition:
    """What one callback adds. Additions do not depend on each other's order."""

    # The function that was made when it was last added, and what that was made from.
    made: tuple[object, Function] | None = None

    def step(self, inner: Function, *arguments: Any) -> Any:
        """Run the training step `inner`. This is what Keras compiles."""
        return inner(*arguments)

    def call(self, function: Function, *arguments: Any) -> Any:
        """Run the compiled `function`, which may take several steps."""
        return function(*arguments)


class _NextCall:
    """Stands in for a model's `train_function` until it is called."""

    def __init__(self, model: keras.Model, plain: Function) -> None:
        self._model, self.plain = model, plain
        self._history = getattr(model, "history", None)
        self.additions: list[Addition] = []
        self._function = plain

    @property
    def is_stale(self) -> bool:
        """Whether it was left by an earlier `fit`, which raised. Each has its own history."""
        return getattr(self._model, "history", None) is not self._history

    def prepare(self) -> None:
        last, source = self.additions[-1], (self.plain, *self.additions)
        if last.made is None or last.made[0] != source:
            last.made = source, _compiled(self._model, self.additions)
        self._function = last.made[1]

    def __call__(self, *arguments: Any) -> Any:
        _put(self._model, self.plain)
        if self.is_stale:
            return self.plain(*arguments)
        function = self._function
        for addition in self.additions:
            function = functools.partial(addition.call, function)
        return function(*arguments)


def _put(model: keras.Model, function: Function) -> None:
    object.__setattr__(model, "train_function", function)  # Keras' tracking would slow each step.


def add_to_next_call(model: keras.Model, addition: Addition) -> None:
    """Call this from `on_train_batch_begin`."""
    found = model.train_function
    if not isinstance(found, _NextCall) or found.is_stale:
        plain = found.plain if isinstance(found, _NextCall) else found
        _put(model, found := _NextCall(model, plain))
    if addition not in found.additions:
        found.additions.append(addition)
        found.prepare()


def additions_to_next_call(model: keras.Model) -> list[Addition]:
    found = model.train_function
    return found.additions if isinstance(found, _NextCall) else []


def compile_again(model: keras.Model) -> None:
    """Make the next step see a setting that was compiled into the last one, also during `fit`."""
    found = getattr(model, "train_function", None)
    if isinstance(found, _NextCall):
        found.plain = _compiled(model, [])
        found.prepare()
    elif found is not None:
        model.train_function = _compiled(model, [])


def _compiled(model: keras.Model, additions: list[Addition]) -> Function:
    """The `train_function` that Keras would make if its step had these additions."""
    reader = keras.callbacks.Callback()
    reader.set_model(model)
    inner = reader.model.train_step  # On JAX, this hands the variables their values back.
    for addition in reversed(additions):
        inner = functools.partial(addition.step, inner)

    def step(*arguments: Any) -> Any:  # JAX knows a function by its identity, and this one is new.
        return inner(*arguments)

    def as_train_step() -> contextlib.AbstractContextManager[None]:
        if keras.config.is_nnx_enabled():  # Keras then takes the step from the class.
            return replaced(type(model), "train_step", lambda _, *arguments: step(*arguments))
        return replaced(model, "train_step", step)

    def function(*arguments: Any) -> Any:
        with as_train_step():
            return made(*arguments)

    found = model.train_function
    try:
        with as_train_step():
            model.make_train_function(force=True)
        made = model.train_function
    finally:
        model.train_function = found
    # There, Keras looks the step up only when it runs. On PyTorch, that holds for Keras 3.12.
    is_late = keras.config.is_nnx_enabled() or keras.backend.backend() == "torch"
    return function if is_late else made


@contextlib.contextmanager
def replaced(owner: Any, name: str, method: Function) -> Iterator[None]:
    """Give an object or a class another method for the length of a block, unseen by trackers."""
    base = type if isinstance(owner, type) else object
    own = vars(owner).get(name)
    base.__setattr__(owner, name, method)
    try:
        yield
    finally:
        base.__delattr__(owner, name)
        if own is not None:
            base.__setattr__(owner, name, own)
