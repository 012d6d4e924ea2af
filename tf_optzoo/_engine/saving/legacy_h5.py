"""Keras' legacy `.h5` files, which list an optimizer's variables and know nothing else of it."""

import traceback
from typing import Any

import h5py
import numpy as np

from ..state.optimizer_state import OptimizerState
from ..types import Variable

_GROUP = "tf_optzoo_training_weights"


def _being_loaded() -> tuple[h5py.File, Any] | None:
    """The file and the model, if Keras' loader is running. It hands an optimizer neither."""
    for frame, _ in traceback.walk_stack(None):
        if frame.f_code.co_name == "load_model_from_hdf5":
            return frame.f_locals["f"], frame.f_locals["model"]
    return None


def variables_to_build() -> list[Variable]:
    """Keras' loader builds the optimizer for a model's own variables, without its layers'."""
    found = _being_loaded()
    return found[1].trainable_variables if found else []


def add_training_weights(filepath: Any, state: OptimizerState) -> None:
    if arrays := state.held.save(state.ledger.positions()):
        with h5py.File(filepath, "a") as file:
            if "optimizer_weights" in file and _GROUP not in file:
                file.create_group(_GROUP).update(arrays)


def load_training_weights(state: OptimizerState) -> None:
    if (found := _being_loaded()) and _GROUP in found[0]:
        arrays = {key: np.array(value) for key, value in found[0][_GROUP].items()}
        count = {"counter.iterations": np.array(state.counter.numpy())}
        state.held.load(state.ledger.positions(), arrays | count)
