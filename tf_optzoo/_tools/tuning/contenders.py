"""The optimizers that `compare` is given, and the learning rates to try for each."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import keras

from ..._engine.classes.base import inner_optimizers
from ..._engine.options import checks as check

MakeOptimizer = Callable[..., Any]
Rates = Sequence[float] | Mapping[str, Sequence[float]] | None

_USUAL_RATE = 1e-3
_FACTOR = 10
_MOST_RATES = 6


@dataclass(frozen=True)
class Contender:
    """A way to make an optimizer. With no `rates`, the grid is centred and may widen."""

    make: MakeOptimizer
    rates: list[float] | None

    def _model_parameter(self) -> inspect.Parameter | None:
        later = [] if inspect.isclass(self.make) else _parameters(self.make)[1:]
        return next((each for each in later if each.default is each.empty), None)

    @property
    def needs_model(self) -> bool:
        return self._model_parameter() is not None

    def made(self, rate: Any, model: keras.Model | None) -> Any:
        parameter = self._model_parameter()
        if parameter is None:
            return self.make(rate)
        if parameter.kind is parameter.POSITIONAL_ONLY:
            return self.make(rate, model)
        return self.make(rate, **{parameter.name: model})

    def grid(self, schedule: Callable[[float], Any], model: keras.Model | None) -> list[float]:
        """The first rates to try. It makes one optimizer, so a mistake shows before any run."""
        stated = None if inspect.isclass(self.make) else _default(_parameters(self.make)[:1])
        made = self.made(schedule(self.rates[0] if self.rates else stated or _USUAL_RATE), model)
        if self.rates:
            return list(self.rates)
        centre = stated or _default_rate(made) or _USUAL_RATE
        return [_rounded(centre / _FACTOR), centre, _rounded(centre * _FACTOR)]

    def widen(self, grid: list[float], best: float | None) -> None:
        """Add a rate beyond the edge at which `best` is, or below all if every run diverged."""
        if self.rates or len(grid) >= _MOST_RATES:
            return
        if best is None or best == grid[0]:
            grid.insert(0, _rounded(grid[0] / _FACTOR))
        elif best == grid[-1]:
            grid.append(_rounded(grid[-1] * _FACTOR))


def contenders(
    optimizers: Mapping[str, MakeOptimizer] | Sequence[type], rates: Rates
) -> dict[str, Contender]:
    makers = _by_name(optimizers)
    return {name: Contender(make, _given(name, rates)) for name, make in makers.items()}


def _by_name(optimizers: Mapping[str, MakeOptimizer] | Sequence[type]) -> dict[str, MakeOptimizer]:
    if not isinstance(optimizers, Mapping):
        names = [getattr(make, "__name__", None) for make in optimizers]
        if None in names or len(set(names)) < len(names):
            raise check.invalid(
                "optimizers", "distinct classes, or a dict of functions", optimizers
            )
        optimizers = dict(zip(map(str, names), optimizers, strict=True))
    if not optimizers or not all(map(callable, optimizers.values())):
        expected = "classes, or functions that make an optimizer from a learning rate"
        raise check.invalid("optimizers", expected, optimizers)
    return dict(optimizers)


def _given(name: str, rates: Rates) -> list[float] | None:
    if rates is None:
        return None
    grid = rates.get(name, ()) if isinstance(rates, Mapping) else rates
    if not len(grid):
        raise check.invalid("rates", f"at least one learning rate for {name}", rates)
    return list(dict.fromkeys(check.positive("rates", rate) for rate in grid))


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    parameters = inspect.signature(function).parameters.values()
    return [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]


def _default(parameters: Sequence[inspect.Parameter]) -> float | None:
    numbers = [each.default for each in parameters if isinstance(each.default, int | float)]
    return float(numbers[0]) if numbers and numbers[0] > 0 else None


def _default_rate(made: Any) -> float | None:
    """The default learning rate in the class of the first innermost optimizer."""
    for each in made.values() if isinstance(made, Mapping) else [made]:
        if isinstance(each, keras.optimizers.Optimizer):
            while inside := inner_optimizers(each):
                each = inside[0]
            # Keras' own classes show their arguments only on `__init__`.
            parameters = [*_parameters(type(each)), *_parameters(type(each).__init__)]
            return _default([p for p in parameters if p.name == "learning_rate"])
    return None


def _rounded(rate: float) -> float:
    return float(f"{rate:.12g}")
