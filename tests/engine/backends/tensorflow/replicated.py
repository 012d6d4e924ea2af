"""The problem under a strategy. `python -m MODULE OUTPUT` is one worker."""

import functools
import sys

import numpy as np
import tensorflow as tf

import tf_optzoo as zoo
from tests.support import values
from tests.support.quadratic import gradients, slots_of, variables

SMALL = {"state_dtype": "int8", "weight_rounding": "kahan", "global_clipnorm": 1e6}


def built(strategy, make, dtype="float32"):
    with strategy.scope():
        trained, optimizer = variables(dtype), make()
        optimizer.build(trained)
    return optimizer, trained


def descend(strategy, optimizer, trained, steps, compile_step=tf.function):
    """Each replica has an equal part of the gradient, so that their sum is exact."""

    def step(whole):
        count = strategy.num_replicas_in_sync
        strategy.run(lambda: optimizer.apply([g / count for g in whole], trained))

    compiled = compile_step(step)
    for number in steps:
        compiled(list(map(tf.constant, gradients(number))))
    with optimizer.evaluation_weights():
        evaluated = values(trained)
    return np.concatenate([values(trained), evaluated])


def runs(strategy, shard_state):
    """The weights, and the saved state, of two rules. The second accumulates."""
    results = {}
    for kind, steps in ((zoo.AdamW, None), (zoo.LAMB, 2)):
        options = SMALL | {"shard_state": shard_state, "gradient_accumulation_steps": steps}
        optimizer, trained = built(strategy, functools.partial(kind, 0.01, **options))
        results[kind.__name__] = descend(strategy, optimizer, trained, range(3))
        results[f"{kind.__name__} state"] = slots_of(optimizer)["slot.0.momentum"]
    return results


if __name__ == "__main__":
    workers = tf.distribute.MultiWorkerMirroredStrategy()
    np.savez(sys.argv[1], **runs(workers, True), unsharded=runs(workers, False)["AdamW"])
