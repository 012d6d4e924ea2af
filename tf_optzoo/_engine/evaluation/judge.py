"""What a model remembers of its optimizers and its training data, to show its best weights."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import keras

from ..keras_private import all_layers
from ..saving.saver import saver_of
from ..types import without_loss_scaler
from .averages import Averages, averages_of, listeners_of, shows_averages
from .listening import Listener
from .sample import Sample
from .statistics import Statistics, normalizers_of

_ATTRIBUTE = "_tf_optzoo_judge"


def optimizers_in(model: keras.Model) -> list[keras.Optimizer]:
    """The compiled one, and those that a model such as a GAN keeps in attributes."""
    values = [model.optimizer, *(x for layer in all_layers(model) for x in vars(layer).values())]
    found: dict[int, keras.Optimizer] = {}
    for value in values:
        inside = value.values() if isinstance(value, dict) else value
        for each in inside if isinstance(value, dict | list | tuple) else [value]:
            if isinstance(each, keras.Optimizer):
                found.setdefault(id(without_loss_scaler(each)), each)
    return list(found.values())


def own_optimizers(model: keras.Model) -> list[Any]:
    """The compiled one, and any other attribute, of those whose averages the model shows."""
    return [value for value in vars(model).values() if shows_averages(value)]


def judge_of(model: keras.Model) -> "Judge | None":
    """The model's judge, unless it has no averages to show and nobody listens."""
    is_needed = (
        _ATTRIBUTE in vars(model) or own_optimizers(model) or listeners_of(*vars(model).values())
    )
    return Judge.of(model) if is_needed else None


class Judge:
    """Swaps the weights of all of one model's optimizers, with the statistics that fit them.

    Attributes:
        engaged: The optimizers that the model's step has called since it was compiled.
        callbacks: Those of the `fit` that is running.
    """

    def __init__(self, model: keras.Model) -> None:
        self._model = model
        self.engaged: set[Averages] = set()
        self.callbacks: Sequence[keras.callbacks.Callback] = ()
        self.sample = Sample()
        self._statistics: Statistics | None = None

    @classmethod
    def of(cls, model: keras.Model) -> "Judge":
        if _ATTRIBUTE not in vars(model):
            vars(model)[_ATTRIBUTE] = cls(model)
        return vars(model)[_ATTRIBUTE]

    def averages(self, also: Iterable[Any] = ()) -> list[Averages]:
        """Those of the outermost optimizers. A wrapper speaks for the optimizers inside it."""
        compiled = getattr(self._model, "optimizer", None)
        given = [*also, compiled] if shows_averages(compiled) else also
        every = {*self.engaged, *filter(None, map(averages_of, given))}
        wrappers = filter(None, {*every, averages_of(compiled)})
        outermost = every.difference(*(each.inside() for each in wrappers))
        if len(outermost) < 2:
            return list(outermost)
        # All of a cluster's workers must read sharded state in one order.
        places = {id(variable): i for i, variable in enumerate(self._model.weights)}
        return sorted(outermost, key=lambda each: _first_place(each, places))

    def listeners(self) -> list[Listener]:
        engaged = (listener for each in self.engaged for listener in each.listeners)
        return list(dict.fromkeys([*listeners_of(*vars(self._model).values()), *engaged]))

    def show(self) -> None:
        """Swap, unless batch normalization would be left with statistics of other weights."""
        every = [each for each in self.averages() if not each.state.held.is_complete]
        if not any(each.state.ledger.started_entries() for each in every):
            return
        if normalizers_of(self._model) and not self.sample.batches(self._model):
            return
        for each in every:
            each.after_swap = self.settle
        if swapped := [each for each in every if each.swap_in()]:
            self.settle(swapped[0])

    def hide(self) -> None:
        """Put the training weights back, also those that a file has brought."""
        model, compiled = self._model, getattr(self._model, "optimizer", None)
        if shows_averages(compiled) and model.built:
            core = without_loss_scaler(compiled)
            if saver_of(core).waits_with_training_weights:
                core.build(model.trainable_variables)
        for each in self.averages(own_optimizers(model)):
            each.hide()

    def begin_epoch(self) -> None:
        self.hide()
        for listener in self.listeners():
            listener.before_epoch()

    def end_epoch(self) -> None:
        for listener in self.listeners():
            listener.after_epoch()

    @contextlib.contextmanager
    def showing(self) -> Iterator[None]:
        """The evaluation weights for a block, which leaves the model as it was."""
        self.catch_up()
        with contextlib.ExitStack() as stack:
            for each in self.averages():
                stack.enter_context(each.put_back())
            self.show()
            yield

    def settle(self, averages: Averages) -> None:
        """After a swap, let pruning mask the new weights, and then measure their statistics."""
        self.announce_swap()
        layers = [layer for layer in normalizers_of(self._model) if layer.built]
        if not (layers and (batches := self.sample.batches(self._model))):
            return
        if self._statistics is None or self._statistics.layers != layers:
            self._statistics = Statistics(self._model, layers)
        means = self._statistics.mean_over(batches)
        averages.state.held.replace_others(zip(self._statistics.variables, means, strict=True))

    def announce_swap(self) -> None:
        for callback in (each for each in self.callbacks if hasattr(each, "on_weights_swapped")):
            callback.on_weights_swapped()

    def catch_up(self) -> None:
        """In the middle of an epoch on JAX, hand the variables their values back."""
        reader = keras.callbacks.Callback()
        reader.set_model(self._model)
        _ = reader.model

    def forget_step(self) -> None:
        self.engaged, self._statistics = set(), None


def _first_place(averages: Averages, places: dict[int, int]) -> int:
    return min((places.get(id(e.variable), 0) for e in averages.state.ledger.entries), default=0)
