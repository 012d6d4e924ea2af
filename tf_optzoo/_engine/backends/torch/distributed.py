"""`torch.distributed`: each process is a replica, and `DistributedDataParallel` sums gradients."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence

import keras
import torch
from keras import ops
from torch import distributed

from ...types import Shape, Shares, Tensor, Variable
from ..sharded import Sharded, shape_of, share_of

# The most elements to copy together for one collective.
_LARGEST_BUCKET = 1 << 22


def is_on() -> bool:
    return distributed.is_available() and distributed.is_initialized()


def replica_index() -> int:
    return distributed.get_rank() if is_on() else 0


def is_model_parallel() -> bool:
    return isinstance(keras.distribution.distribution(), keras.distribution.ModelParallel)


def shard_count() -> int:
    if is_on() and is_model_parallel():
        raise ValueError(
            "On PyTorch, `shard_state` does not combine with `ModelParallel`, under which the "
            "state is already divided as the weights are. Leave it out, or use `DataParallel`."
        )
    return distributed.get_world_size() if is_on() else 1


def batches_of(sizes: Iterable[int], largest: int) -> Iterator[slice]:
    """Runs of items that are no larger than `largest` together, or are one item."""
    start, stop, total = 0, 0, 0
    for stop, size in enumerate(sizes, 1):
        if total + size > largest and stop - 1 > start:
            yield slice(start, stop - 1)
            start, total = stop - 1, 0
        total += size
    if stop:
        yield slice(start, stop)


def _in_buckets(collective: Callable[[Tensor], None], tensors: Sequence[Tensor]) -> None:
    """Run a collective that works in place, on many small tensors at a time."""
    for dtype in dict.fromkeys(x.dtype for x in tensors):
        alike = [x for x in tensors if x.dtype == dtype]
        for batch in batches_of((x.numel() for x in alike), _LARGEST_BUCKET):
            bucket = alike[batch]
            if len(bucket) == 1 and bucket[0].is_contiguous():
                collective(bucket[0].view(-1))
                continue
            collective(flat := torch.cat([x.reshape(-1) for x in bucket]))
            parts = zip(bucket, flat.split([x.numel() for x in bucket]), strict=True)
            torch._foreach_copy_(bucket, [part.view(x.shape) for x, part in parts])


def _broadcast(owner: int, flat: Tensor) -> None:
    distributed.broadcast(flat.view(torch.uint8), owner)  # Every transport has this type.


@torch.no_grad()
def _spread(tensors: Sequence[tuple[Tensor, Shares]]) -> None:
    """Fill each tensor's rows from the processes that own them."""
    for owner in range(distributed.get_world_size()):
        owned = [share_of(x.detach(), shares, owner) for x, shares in tensors if shares[owner]]
        _in_buckets(functools.partial(_broadcast, owner), owned)


def share_weights(weights: Sequence[tuple[Variable, Shares]], due: Tensor) -> None:
    if due is None or due:
        _spread([(weight.value, shares) for weight, shares in weights])


def gather(x: Tensor) -> Tensor:
    """A stack of every replica's `x`."""
    parts = [torch.empty_like(x) for _ in range(distributed.get_world_size())]
    distributed.all_gather(parts, x)
    return torch.stack(parts)


def mean_over_replicas(gradients: Sequence[Tensor]) -> list[Tensor]:
    """What `DistributedDataParallel` does to the gradients of `backward`."""
    if not is_on() or is_model_parallel():  # A sharded tensor knows that it is a partial sum.
        return list(gradients)
    means = [g if g is None else g / distributed.get_world_size() for g in gradients]
    _in_buckets(distributed.all_reduce, [mean for mean in means if mean is not None])
    return means


class ShardedOverProcesses(Sharded):
    def __init__(self, path: str, shape: Shape, initial: float, dtype: str, shares: Shares) -> None:
        super().__init__(path, shape, dtype, shares)
        if shares[rank := replica_index()]:
            filled = ops.full(shape_of(shape, shares, rank), initial, dtype)
            self.pieces[rank] = keras.Variable(filled, dtype=dtype, trainable=False, name=path)

    def here(self) -> Variable:
        return self.pieces[replica_index()]

    @property
    @torch.no_grad()
    def value(self) -> Tensor:
        whole = ops.zeros(self.shape, self.dtype)
        for rank, piece in self.pieces.items():
            share_of(whole, self.shares, rank).copy_(piece.value)
        _spread([(whole, self.shares)])
        return whole
