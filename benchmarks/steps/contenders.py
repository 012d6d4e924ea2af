"""The optimizers of `to_loss.py`, and where the search for their settings starts."""

import math
from dataclasses import dataclass
from typing import Any

import keras

import tf_optzoo as zoo
from benchmarks.common.search import Settings, moved
from benchmarks.common.trainer import SHARED, MakeOptimizer

# The search has no bounds, so these only shorten it. They come from trials of the small transformer
# on its validation text, at this batch size.
_CENTRAL_BATCH_SIZE = 32
_COMMON = {"decay_power": 1.5, "embedding_rate": 0.075, "head_rate": 0.02, "warm_up": 0.18}
_MUON = _COMMON | {"learning_rate": 0.065, "momentum": 0.7}
_SHAMPOO = _COMMON | {"learning_rate": 0.027, "momentum": 0.72, "shampoo_beta": 0.8}
_ADAMW = _COMMON | {"learning_rate": 0.012, "momentum": 0.58, "warm_up": 0.35, "decay_power": 2.0}
_ADAMW |= {"head_rate": 0.012, "beta_2": 0.95, "weight_decay": 0.05}
# Keras' Muon has no groups.
_KERAS_MUON = {
    name: _ADAMW[name] for name in ("learning_rate", "momentum", "warm_up", "decay_power", "beta_2")
}
# The moves of the search that suit twice the batch size.
_MOVES = {"learning_rate": 0.7, "momentum": -0.5, "shampoo_beta": -0.5, "warm_up": 0.5}
# Of these, only a search that starts from its own value changes one.
_OURS = SHARED | {"beta_2": 0.95, "weight_decay": 0.05}


@dataclass(frozen=True)
class Contender:
    """`share` is the part of AdamW's steps that it is expected to need."""

    make: MakeOptimizer
    settings: Settings
    share: float

    def start(self, batch_size: int) -> Settings:
        """The settings of the first trial."""
        doublings = math.log2(batch_size / _CENTRAL_BATCH_SIZE)
        return {n: moved(n, x, doublings * _MOVES.get(n, 0)) for n, x in self.settings.items()}


def plain(kind: Any, **options: Any) -> MakeOptimizer:
    return lambda model, rate, groups: kind(rate, groups=groups, **options, **_OURS)


def by_matrices(kind: Any, **options: Any) -> MakeOptimizer:
    return lambda model, rate, groups: kind(
        rate, groups=zoo.matrix_groups(model) + groups, **options, **_OURS
    )


def muon(kind: Any = zoo.Muon, **options: Any) -> Contender:
    return Contender(by_matrices(kind, **options), _MUON, 0.6)


def keras_muon(model: keras.Model, rate: Any, groups: list[Any]) -> Any:
    # As variables, these can be tuned without a new compilation.
    tuned = {n: keras.Variable(0.9) for n in ("momentum", "adam_beta_1", "adam_beta_2")}
    return keras.optimizers.Muon(
        rate, exclude_layers=["head"], adam_weight_decay=0.1, **tuned, **SHARED
    )


CONTENDERS = {
    "AdamW": Contender(plain(zoo.AdamW), _ADAMW, 1.0),
    "Muon": muon(),
    "KLShampoo": Contender(by_matrices(zoo.KLShampoo, damping=1e-5), _SHAMPOO, 0.5),
    "NorMuon": muon(zoo.NorMuon),
    "SOAP": Contender(plain(zoo.SOAP), _ADAMW, 0.7),
    "keras.Muon": Contender(keras_muon, _KERAS_MUON, 0.85),
    "Muon-polar-express": muon(coefficients="polar_express"),
    "AdamW-cautious": Contender(plain(zoo.AdamW, cautious_updates=True), _ADAMW, 1.0),
    "Muon-cautious-decay": muon(cautious_decay=True),
    "Muon-bfloat16": muon(newton_schulz_dtype="bfloat16"),
    "Muon-cubic": muon(coefficients="cubic"),
}
DEFAULT_CONTENDERS = ["Muon", "KLShampoo"]
