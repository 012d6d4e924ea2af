"""Every pair of the engine's options meets in a row of one table, which NumPy checks.

Rounded state follows NumPy only roughly, so on replicas it must also equal one device.
"""

import itertools
import random

import ml_dtypes
import numpy as np
import pytest
import tensorflow as tf

import tf_optzoo as zoo
from tests.every_optimizer import plain_numpy
from tests.golden.replay import make_variables
from tests.support import assert_close, draws, values
from tests.support.quadratic import relative_error
from tests.support.replicas import assert_identical_replicas

# The first two are large enough to be stored small and to be split. The table's gradient is sparse.
SHAPES = {"body/embeddings": (36, 128), "head/kernel": (16, 8, 32), "head/bias": (3,)}
MATRICES = {"in_order": ((0,), (1, 2), 1), "rotated": ((2,), (0,), 1), "parts": ((0, 1), (2,), 2)}
OPTIONS = {
    "clipping": [None, *plain_numpy.LIMITS],
    "group": [None, "faster", "frozen", "int8"],
    "accumulation": [1, 2],
    "caution": [None, "cautious_updates", "cautious_decay"],
    "state_dtype": ["float32", "bfloat16", "int8"],
    "weight_rounding": [None, "stochastic", "kahan"],
    "devices": ["one", "replicas", "sharded"],
    "lazy": [False, True],
    "matrix": [None, *MATRICES],
}
GROUPS = {
    "faster": {"lr_multiplier": 2.0, "weight_decay": 0.1, "l2": 0.05},
    "frozen": {"lr_multiplier": 0.0},
    "int8": {"state_dtype": "int8"},
}
UPDATES = 4


def is_refused(row):
    return row["lazy"] and (row["matrix"] or row["caution"] == "cautious_updates")


def pairs_in(row):
    # A frozen kernel is no matrix, and the matrix options would go unchecked with it.
    hidden = {"matrix"} if row["group"] == "frozen" else set()
    pairs = itertools.combinations(row.items(), 2)
    return {(a, b) for a, b in pairs if "group" in (a[0], b[0]) or hidden.isdisjoint((a[0], b[0]))}


def covering_rows():
    """Greedily, the row that has the most pairs which no earlier one has."""
    stream, rows = random.Random(0), []
    drawn = ({name: stream.choice(each) for name, each in OPTIONS.items()} for _ in range(3000))
    candidates = [(row, pairs_in(row)) for row in drawn if not is_refused(row)]
    missing = set().union(*(pairs for _, pairs in candidates))
    while missing:
        row, pairs = max(candidates, key=lambda candidate: len(candidate[1] & missing))
        rows.append(row)
        missing -= pairs
    return rows


ROWS = covering_rows()
PLAIN = {name: each[0] for name, each in OPTIONS.items()}


def starts():
    return [x.astype(ml_dtypes.bfloat16).astype("float32") for x in draws(0, SHAPES)]


def batch(number):
    """Rows of the table, one of them twice, and the gradients. The table's has those rows."""
    rows = np.random.default_rng(number).choice(36, 12, replace=False)
    pulls, noises = draws(100, SHAPES), draws(number + 1, SHAPES)
    table, *others = (0.5 * (pull + noise) for pull, noise in zip(pulls, noises, strict=True))
    return np.append(rows, rows[0]), [table[:13], *others]


def expected(row):
    table, kernel, bias = (plain_numpy.Weight(x.astype("float64")) for x in starts())
    kernel.matrix, group = MATRICES.get(row["matrix"]), GROUPS.get(row["group"], {})
    kernel.multiplier, kernel.l2 = group.get("lr_multiplier", 1), group.get("l2", 0)
    kernel.decay = group.get("weight_decay", kernel.decay)
    numbers = iter(range(UPDATES * row["accumulation"]))
    for count in range(1, UPDATES + 1):
        batches, touched = [], []
        for rows, (given, *others) in map(batch, itertools.islice(numbers, row["accumulation"])):
            batches.append([np.eye(36)[rows].T @ given, *others])
            touched += list(rows)
        stages = (row["clipping"], row["caution"], touched if row["lazy"] else None)
        plain_numpy.update([table, kernel, bias], batches, count, *stages)
    return np.concatenate([weight.value.ravel() for weight in (table, kernel, bias)])


def optimizer_of(row):
    groups = [zoo.Group("head/kernel", **GROUPS[row["group"]])] if row["group"] else []
    if row["matrix"]:
        *axes, parts = MATRICES[row["matrix"]]
        groups.append(zoo.Group("head/kernel", matrix_axes=axes, matrix_parts=parts))
    options = {name: row[name] for name in ("state_dtype", "weight_rounding", "lazy")}
    options |= {row["clipping"]: plain_numpy.LIMITS[row["clipping"]]} if row["clipping"] else {}
    options |= {row["caution"]: True} if row["caution"] else {}
    return (zoo.Muon if row["matrix"] else zoo.Adam)(
        plain_numpy.RATE,
        epsilon=plain_numpy.EPSILON,
        weight_decay=plain_numpy.DECAY,
        groups=groups,
        gradient_accumulation_steps=row["accumulation"] if row["accumulation"] > 1 else None,
        shard_state=row["devices"] == "sharded",
        jit_compile=False,
        **options,
    )


def replica_step(row, strategy):
    """The variables, and the function that updates them in a replica from a `batch`."""
    with strategy.scope():
        dtype = "bfloat16" if row["weight_rounding"] else "float32"
        variables, optimizer = make_variables(starts(), dtype, SHAPES), optimizer_of(row)
        optimizer.build(variables)

    def apply(rows, gradients):
        table, *others = (gradient / strategy.num_replicas_in_sync for gradient in gradients)
        sparse = tf.IndexedSlices(table, rows, tf.constant([36, 128], rows.dtype))
        optimizer.apply([sparse, *others], variables)

    return variables, apply


def trained(row, strategy):
    variables, apply = replica_step(row, strategy)
    step = tf.function(lambda *given: strategy.run(apply, given), autograph=False)
    for number in range(UPDATES * row["accumulation"]):
        step(*tf.nest.map_structure(tf.constant, batch(number)))
    if strategy.num_replicas_in_sync > 1:
        assert_identical_replicas(strategy, variables)
    return values(variables)


def check(row, mirrored):
    one_device = tf.distribute.get_strategy()
    actual = trained(row, one_device if row["devices"] == "one" else mirrored)
    error = relative_error(actual, expected(row), np.concatenate([x.ravel() for x in starts()]))
    if row["state_dtype"] == "float32" and row["group"] != "int8" and not row["weight_rounding"]:
        assert error < 1e-4
        return
    assert 1e-4 < error < 0.15
    # The same row without rounding must be exact, and with it must not depend on the devices.
    if row["devices"] != "one":
        assert np.mean(np.abs(actual - trained(row, one_device)) > 1e-5) < 0.005
    group = None if row["group"] == "int8" else row["group"]
    exact = row | {"state_dtype": "float32", "weight_rounding": None, "group": group}
    assert_close(trained(exact, one_device), expected(exact), 2e-5)


def name_of(row):
    return "-".join(f"{x}" if isinstance(x, str) else n for n, x in row.items() if x != PLAIN[n])


@pytest.mark.parametrize("row", ROWS, ids=name_of)
def test_options_together(row, mirrored):
    check(row, mirrored)


def test_the_table_has_every_pair_that_is_not_refused():
    covered = {pair for row in ROWS for pair in itertools.combinations(row.items(), 2)}
    for one, other in itertools.combinations(OPTIONS, 2):
        for a, b in itertools.product(OPTIONS[one], OPTIONS[other]):
            row = PLAIN | {one: a, other: b}
            if is_refused(row):
                with pytest.raises(ValueError, match="lazy"):
                    optimizer_of(row)
            else:
                assert ((one, a), (other, b)) in covered


@pytest.mark.parametrize(
    "options",
    [
        {"devices": "sharded", "clipping": "clipnorm"},
        {"devices": "sharded", "caution": "cautious_updates"},
        {"group": "int8"},
    ],
    ids=lambda options: name_of(PLAIN | options),
)
def test_options_that_a_third_would_hide(options, mirrored):
    """Any one option that looks at a whole tensor keeps it whole, and any rounding makes a seed."""
    check(PLAIN | options, mirrored)
