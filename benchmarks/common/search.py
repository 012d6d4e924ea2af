"""The search for an optimizer's settings, one setting at a time, with no bounds."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

Settings = dict[str, float]

# One move multiplies a setting by this. For a share, it multiplies the odds.
FACTORS = {
    "learning_rate": 1.5,
    "momentum": 1.7,
    "shampoo_beta": 2.0,
    "warm_up": 2.0,
    "decay_power": 2.0,
    "embedding_rate": 2.0,
    "head_rate": 2.0,
    "beta_2": 3.0,
    "weight_decay": 3.0,
}
_SHARES = ("momentum", "shampoo_beta", "warm_up", "hold", "beta_1", "beta_2")


class Tuned(NamedTuple):
    """The best settings. `edges` are those that were not tried on both sides of their value."""

    settings: Settings
    edges: list[str]
    trials: int


def moved(name: str, value: float, moves: float, factors: Settings = FACTORS) -> float:
    factor = factors[name] ** moves
    value = value * factor / (1 + value * (factor - 1) if name in _SHARES else 1)
    return float(f"{value:.4g}")


def tune(
    loss_of: Callable[[Settings], float], start: Settings, trials: int, factors: Settings = FACTORS
) -> Tuned:
    """Move each setting in turn for as long as the loss falls, within a limit on the trials."""
    names = [name for name in factors if name in start]
    losses: dict[tuple[int, ...], float] = {}

    def settings_at(point: tuple[int, ...]) -> Settings:
        return {n: moved(n, start[n], m, factors) for n, m in zip(names, point, strict=True)}

    def best() -> tuple[int, ...]:
        return min(losses, key=losses.__getitem__)

    def candidates() -> Iterator[tuple[int, ...]]:
        point = (0,) * len(names)
        yield point
        while math.isinf(losses[point]):  # Until a run does not diverge, lower the learning rate.
            point = _beside(point, 0, -1)
            yield point
        for axis, sign in itertools.product(range(len(names)), (1, -1)):
            while (new := _beside(best(), axis, sign)) not in losses:
                yield new

    for point in itertools.islice(candidates(), trials):
        losses[point] = loss_of(settings_at(point))
    edges = [
        name
        for name, chosen, tried in zip(names, best(), zip(*losses, strict=True), strict=True)
        if not min(tried) < chosen < max(tried)
    ]
    return Tuned(settings_at(best()), edges, len(losses))


def _beside(point: tuple[int, ...], axis: int, sign: int) -> tuple[int, ...]:
    return (*point[:axis], point[axis] + sign, *point[axis + 1 :])
