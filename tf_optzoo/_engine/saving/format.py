"""Saved state, keyed by slot name and by the variable's position.

Format 1 is a flat set of arrays. Those with a star may be absent, as they are from release 0.1.

    layout                      JSON: the format, and each variable's path, shape and slots
    counter.<name>              `iterations` and the other whole numbers
    learning_rate               when it is a variable
    progress                    a row for each variable, with the columns of `progress.NAMES`
    state.<name>                whole-model state
    slot.<position>.<name>      a variable's slots, whole and in full precision however stored
    held.<position>[.checksum]  training weights, while evaluation weights stand in the model
    inner.<i>.<key>             the state of a wrapped optimizer
  * own.<i>                     what a subclass made with `add_variable`
  * hyperparameter.<name>       a number that was assigned during the run
  * fingerprints                a checksum of each weight, to tell layers of one shape apart
"""

import dataclasses
import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Protocol, Self, TypeAlias

import numpy as np

from ..options.matrix_axes import MatrixView
from ..options.selection import path_of
from ..state.ledger import Entry, Ledger
from ..types import Variable

FORMAT = 1
Arrays: TypeAlias = dict[str, np.ndarray]
Shapes: TypeAlias = dict[str, list[int]]


class Owner(Protocol):
    """What saving and loading ask of the optimizer."""

    algorithm: ClassVar[str]
    uses_matrices: ClassVar[bool]
    built: bool
    name: str | None
    gradient_accumulation_steps: int | None

    def convert_slots(
        self, saved: Arrays, matrix: MatrixView | None, count: int
    ) -> Arrays | None: ...


class Misfit(ValueError):
    """The saved state is not of this optimizer and these variables."""

    def __str__(self) -> str:
        return f"The saved optimizer state does not fit: {self.args[0]}."


def shapes_of(variables: Mapping[str, Variable]) -> Shapes:
    return {name: list(variable.shape) for name, variable in variables.items()}


@dataclass(frozen=True)
class SavedVariable:
    path: str
    shape: list[int]
    trainable: bool
    rank: int  # Its place in the model's order.
    slots: Shapes


@dataclass(frozen=True)
class Layout:
    built: bool
    state: Shapes
    variables: list[SavedVariable]
    algorithm: str = ""

    @classmethod
    def of(cls, ledger: Ledger, built: bool, algorithm: str) -> Self:
        rank = {entry: i for i, entry in enumerate(ledger.in_model_order)}
        variables = [
            SavedVariable(
                path_of(entry.variable),
                list(entry.shape),
                bool(entry.variable.trainable),
                rank[entry],
                shapes_of(entry.slots),
            )
            for entry in ledger.by_position()
        ]
        return cls(built, shapes_of(ledger.state), variables, algorithm)

    def encode(self) -> np.ndarray:
        text = json.dumps({"format": FORMAT} | dataclasses.asdict(self))
        return np.frombuffer(text.encode(), np.uint8)

    @classmethod
    def decode(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        fields = json.loads(arrays["layout"].tobytes())
        if (version := fields.pop("format")) > FORMAT:
            raise ValueError(
                f"The saved optimizer state has format {version}, and this release of "
                f"tf_optzoo reads up to {FORMAT}. Upgrade tf_optzoo."
            )
        return cls(**fields | {"variables": [SavedVariable(**v) for v in fields["variables"]]})


def slot_key(position: int, name: str) -> str:
    return f"slot.{position}.{name}"


def fingerprint(entry: Entry) -> int:
    weight = np.ravel(entry.variable.numpy())
    return zlib.crc32(weight[:: weight.size // 256 + 1].astype("float32").tobytes())
