"""`python -m MODULE FOLDER` trains on four processes, then two, and then one."""

import datetime
import multiprocessing
import sys
from pathlib import Path
from unittest import mock

import keras
import numpy as np
import torch

import tf_optzoo as zoo
from tests.support import assert_close, language_model, values
from tests.support import quadratic as problem
from tests.support.language_model import SETUPS, compiled, train

FOLDER = Path(sys.argv[1])
# Each run ends in the middle of an accumulation.
FIRST, SECOND, LAST = range(3), range(3, 5), range(5, 8)


def own_part():
    return slice(torch.distributed.get_rank(), None, torch.distributed.get_world_size())


def saved(name, processes):
    return FOLDER / f"{name}-{processes}-0.weights.h5"


def save(model, name):
    """All processes gather the state together."""
    count, rank = torch.distributed.get_world_size(), torch.distributed.get_rank()
    model.save_weights(FOLDER / f"{name}-{count}-{rank}.weights.h5")


def bytes_here(optimizer):
    held = (getattr(v, "pieces", {0: v}).values() for v in optimizer.variables)
    return sum(piece.value.untyped_storage().nbytes() for pieces in held for piece in pieces)


def on_four():
    results = {}
    for name in SETUPS:
        model = compiled(name, shard_state=True)
        assert bytes_here(model.optimizer) <= 0.3 * problem.state_bytes(model.optimizer), name
        results[name] = train(model, FIRST, own_part())
        save(model, name)
    return results


def on_two():
    keras.distribution.set_distribution(keras.distribution.DataParallel(auto_shard_dataset=False))
    results = {}
    for name in SETUPS:
        model = compiled(name, shard_state=True)
        model.load_weights(saved(name, 4))
        results[name] = train(model, SECOND, own_part())
        save(model, name)
    np.testing.assert_array_equal(small_state(True), small_state(False))
    assert exchanges() == [0, 1, 1, 3, 3, 4, 4, 6]
    return results | {"SAM": sharpness_aware([own_part()])}


def small_state(shard_state):
    options = {"state_dtype": "int8", "weight_rounding": "stochastic", "shard_state": shard_state}
    optimizer = zoo.Lookahead(zoo.AdamW(0.01, skip_nonfinite=True, **options), 2)
    weights = problem.descend(optimizer, problem.variables("bfloat16"), range(6))
    return np.concatenate([weights, values(optimizer.variables)])


def exchanges():
    """After each batch, how often the weights have been exchanged."""
    inner = zoo.Momentum(gradient_accumulation_steps=2, shard_state=True)
    optimizer, weight = zoo.SWA(zoo.Lookahead(inner, 2)), keras.Variable("ones", (8, 2))
    so_far = []
    with mock.patch("torch.distributed.broadcast", wraps=torch.distributed.broadcast) as broadcast:
        for _ in range(8):
            optimizer.apply([torch.ones(8, 2)], [weight])
            so_far.append(broadcast.call_count / torch.distributed.get_world_size())
    return so_far


def sharpness_aware(parts):
    """Each process finds its own perturbation, as each split of a batch does."""
    sam = zoo.SharpnessAwareMinimization(language_model.network(), 0.5, len(parts))
    sam.compile(zoo.Momentum(0.1 / len(parts), shard_state=True), "mse")
    for step in FIRST:
        halves = (language_model.batch(step, part) for part in parts)
        sam.train_on_batch(*map(np.concatenate, zip(*halves, strict=True)))
    return values(sam.weights)


def worker(work, count, rank):
    patience = datetime.timedelta(seconds=600)
    torch.distributed.init_process_group("gloo", f"file://{FOLDER}/{count}", patience, count, rank)
    np.savez(FOLDER / f"{count}-{rank}.npz", **work())
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()


def in_processes(work, count):
    """What `work` returns, which must be the same in each process. Forking saves their imports."""
    start = multiprocessing.get_context("fork").Process
    processes = [start(target=worker, args=(work, count, i), daemon=True) for i in range(count)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
        assert process.exitcode == 0
    first, *others = (dict(np.load(FOLDER / f"{count}-{rank}.npz")) for rank in range(count))
    np.testing.assert_equal(others, [first] * len(others))
    return first


if __name__ == "__main__":
    four, two = in_processes(on_four, 4), in_processes(on_two, 2)
    assert_close(two["SAM"], sharpness_aware([slice(0, None, 2), slice(1, None, 2)]))
    for name in SETUPS:
        plain, resumed = compiled(name), compiled(name)
        assert_close(four[name], train(plain, FIRST))
        assert_close(two[name], train(plain, SECOND))
        resumed.load_weights(saved(name, 2))
        assert_close(train(resumed, LAST), train(plain, LAST))
