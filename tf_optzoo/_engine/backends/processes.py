"""The processes that train one model together, and what each holds outside Keras' variables."""

import contextlib
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from ..types import Variable


class Processes:
    """One process alone. Where there are several, all must call `gather` and `read` together."""

    index, count = 0, 1

    def __init__(self, model: keras.Model) -> None:
        return

    def gather(self, numbers: Sequence[int]) -> np.ndarray:
        """A row of `numbers` from each process, once all have come this far."""
        own = np.array(numbers, "int32")
        return own[None] if self.count == 1 else np.asarray(self._gather(own))

    def _gather(self, own: np.ndarray) -> Any:
        raise NotImplementedError

    def read(self, variable: Variable) -> np.ndarray:
        """The whole value, in the type that it is stored in."""
        return np.asarray(variable.numpy())

    def scope(self) -> contextlib.AbstractContextManager[Any]:
        """A context in which to make variables for the model."""
        return contextlib.nullcontext()

    def random_state(self) -> list[str]:
        """The state of the framework's own generators, if Keras draws from them."""
        return []

    def set_random_state(self, state: Sequence[str]) -> None:
        return


class _TensorFlow(Processes):
    def __init__(self, model: keras.Model) -> None:
        import tensorflow as tf

        self._strategy = strategy = model.distribute_strategy
        self._local = 1
        if isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy):
            replicas = strategy.experimental_local_results(
                strategy.experimental_distribute_values_from_function(
                    lambda context: context.replica_id_in_sync_group
                )
            )
            self._local = len(replicas)
            self.index = replicas[0] // self._local
            self.count = strategy.num_replicas_in_sync // self._local

    def _gather(self, own: np.ndarray) -> Any:
        rows = self._strategy.experimental_distribute_values_from_function(
            lambda _: keras.ops.convert_to_tensor(own[None], "int64")  # GPUs gather no int32.
        )
        return self._strategy.gather(rows, axis=0)[:: self._local]

    def scope(self) -> contextlib.AbstractContextManager[Any]:
        from .tensorflow.distribute import in_scope

        return in_scope(self._strategy)


class _Jax(Processes):
    def __init__(self, model: keras.Model) -> None:
        import jax

        self.index, self.count = jax.process_index(), jax.process_count()

    def _gather(self, own: np.ndarray) -> Any:
        from jax.experimental import multihost_utils

        return multihost_utils.process_allgather(own)

    def read(self, variable: Variable) -> np.ndarray:
        from jax.experimental import multihost_utils

        if getattr(variable.value, "is_fully_addressable", True):
            return super().read(variable)
        return np.asarray(multihost_utils.process_allgather(variable.value, tiled=True))


class _Torch(Processes):
    def __init__(self, model: keras.Model) -> None:
        import torch

        self._torch, group = torch, torch.distributed
        if group.is_available() and group.is_initialized():
            self.index, self.count = group.get_rank(), group.get_world_size()

    def _gather(self, own: np.ndarray) -> Any:
        rows = [None] * self.count
        self._torch.distributed.all_gather_object(rows, own)
        return rows

    def _generators(self) -> list[Any]:
        """Keras' dropout uses these, unless it was given a seed."""
        torch, device = self._torch, keras.ops.zeros(()).device
        return [torch] + ([] if device.type == "cpu" else [torch.get_device_module(device)])

    def random_state(self) -> list[str]:
        return [bytes(each.get_rng_state().tolist()).hex() for each in self._generators()]

    def set_random_state(self, state: Sequence[str]) -> None:
        torch = self._torch
        for generator, text in zip(self._generators(), state, strict=False):
            generator.set_rng_state(torch.frombuffer(bytearray.fromhex(text), dtype=torch.uint8))


def assign_buffer(module: Any, name: str, array: np.ndarray) -> None:
    """Give a PyTorch module's buffer this value, in place if it has the same shape."""
    import torch

    old, new = getattr(module, name, None), torch.from_numpy(array)
    if old is None:  # The module makes it in its first step.
        module.register_buffer(name, new.to(keras.ops.zeros(()).device))
    elif old.shape == new.shape and not old.is_sparse:
        old.detach().copy_(new)
    else:
        setattr(module, name, (new.to_sparse() if old.is_sparse else new).to(old))


def processes_of(model: keras.Model) -> Processes:
    kinds = {"tensorflow": _TensorFlow, "jax": _Jax, "torch": _Torch}
    return kinds.get(keras.backend.backend(), Processes)(model)
