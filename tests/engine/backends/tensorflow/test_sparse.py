"""Sparse gradients: the dense result by default, and only their rows when lazy."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

import tf_optzoo as zoo
from tests.support import assert_close, draws, values, weights
from tests.support.graphs import compiled_calls
from tests.support.table import NATIVE, TABLE, VARIED, rows

seeded = settings(derandomize=True, deadline=None, max_examples=8, database=None)
id_lists = st.lists(st.lists(st.integers(0, 3), max_size=6), min_size=2, max_size=4)
LAZY = [name for name in NATIVE if getattr(getattr(zoo, name), "supports_lazy", False)]
CLIPPERS = [
    zoo.clipping.ByValue(0.9),
    zoo.clipping.ByMagnitude(0.1, 0.8),
    zoo.clipping.Adaptive(1.0),
    zoo.clipping.ByNorm(1.5),
    zoo.clipping.ByPercentile(50, 3),
]


def slices(ids, seed=1):
    rows = np.random.default_rng(seed).standard_normal((len(ids), 3)).astype("float32")
    return tf.IndexedSlices(tf.constant(rows), tf.constant(ids, "int64"), tf.constant([4, 3]))


@rows(always=VARIED)
def test_sparse_equals_dense(make):
    sparse, dense = [(weights(), make(clipping=CLIPPERS, jit_compile=False)) for _ in range(2)]

    @seeded
    @given(id_lists)
    def agree(steps):
        for seed, ids in enumerate(steps):
            gradient, rest = slices(ids, seed), draws(seed)[1:]
            sparse[1].apply([gradient, *rest], sparse[0])
            dense[1].apply([tf.convert_to_tensor(gradient), *rest], dense[0])
        # These two work on the rows alone, so their norms add up in another order.
        tolerance = 1e-6 if isinstance(sparse[1], zoo.SGD | zoo.Adagrad) else 0
        np.testing.assert_allclose(values(sparse[0]), values(dense[0]), rtol=0, atol=tolerance)

    agree()


def check_lazy(make, call=lambda f: f, calls=1, **options):
    """One lazy step, after a full one, equals the dense step on its rows and leaves the others."""
    (_, lazy, _), (_, dense, _) = weights(), weights()
    optimizer, other = make(lazy=True, **options), make(**options)
    apply = call(lambda gradient: optimizer.apply([gradient], [lazy]))

    def state():
        slots = [
            v for v in optimizer.variables if v.shape == lazy.shape and "average" not in v.name
        ]
        return np.stack([v.numpy() for v in (lazy, *slots)])

    for ids in ([0, 1, 2, 3], [3, 1, 3, 3]):
        before = state() if optimizer.built else None
        for _ in range(calls):
            apply(slices(ids))
            other.apply([slices(ids)], [dense])
    np.testing.assert_array_equal(state()[:, [0, 2]], before[:, [0, 2]])
    assert (state()[0, [1, 3]] != before[0, [1, 3]]).any()
    assert_close(lazy.numpy()[[1, 3]], dense.numpy()[[1, 3]], 1e-6)


@rows([name for name in LAZY if name != "AdamL21"])
def test_lazy_touches_only_its_rows(make):
    check_lazy(make, clipping=CLIPPERS)


@pytest.mark.parametrize(
    "options",
    [
        {"jit_compile": False},
        {"call": tf.function, "skip_nonfinite": True},
        {"call": tf.function(jit_compile=True), "clipnorm": 0.5},
        {"use_ema": True},
        {"gradient_accumulation_steps": 2, "calls": 2},
        {"groups": [zoo.Group("head", l1=0.1, l2=0.1, group_lasso=0.1)]},
    ],
    ids=lambda options: next(iter(options)),
)
def test_lazy_with_other_options(options):
    check_lazy(TABLE["AdamW"], **options)


def test_no_rows_change_nothing():
    (table, _, _), optimizer = weights(), zoo.AdamW(lazy=True)
    optimizer.apply([slices([])], [table])
    np.testing.assert_array_equal(table.numpy(), draws(0)[0])


def test_varying_lengths_reach_xla_in_few_sizes():
    table, optimizer = keras.Variable(np.zeros((2000, 2), "float32")), zoo.Adam(lazy=True)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int32)])
    def compiled_length(ids):
        optimizer.apply([tf.IndexedSlices(tf.ones((tf.size(ids), 2)), ids)], [table])
        kernel = compiled_calls(tf.compat.v1.get_default_graph())[-1]
        (gradient,) = (x for x in kernel.inputs if x.shape.as_list() == [None, 2])
        return tf.shape(gradient)[0]

    assert {int(compiled_length(tf.range(n))) for n in range(1, 500, 7)} == {64, 128, 256, 512}


@pytest.mark.parametrize(
    "name", sorted(set(NATIVE) - set(LAZY) - {"Lookahead", "MovingAverage", "SWA"})
)
def test_a_rule_that_cannot_be_lazy_says_so(name):
    with pytest.raises(ValueError, match=f"{name} cannot update some rows.*lazy=True"):
        TABLE[name](lazy=True)


@pytest.mark.parametrize(
    ("make", "by_rows"),
    [
        (zoo.SGD, True),
        (zoo.Adagrad, True),
        (zoo.Momentum, False),
        (lambda: zoo.SGD(weight_decay=0.1), False),
        (type("Drifts", (zoo.SGD,), {"update": lambda self, g, w, s, step: (w + 1, s)}), False),
    ],
)
def test_rows_that_would_not_change_are_not_read(make, by_rows):
    (table, _, _), optimizer = weights(), make()
    graph = tf.function(lambda: optimizer.apply([slices([1])], [table])).get_concrete_function()
    assert ("ResourceScatterUpdate" in str(graph.graph.as_graph_def())) == by_rows


def test_an_inherited_claim_to_be_lazy_is_checked():
    class Centred(zoo.SGD):
        def update(self, gradient, weight, slots, step):
            return super().update(gradient - keras.ops.mean(gradient, 0), weight, slots, step)

    class Doubled(zoo.Momentum):
        def update(self, gradient, weight, slots, step):
            return super().update(2 * gradient, weight, slots, step)

    check_lazy(Doubled)
    with pytest.raises(ValueError, match="Centred inherits `supports_lazy`"):
        check_lazy(Centred)


@pytest.mark.parametrize("options", [{}, {"use_ema": True}], ids=["by rows", "masked"])
@pytest.mark.parametrize("slot", [zoo.Slot(shape=(4, 1)), zoo.Slot(axes=(0,))], ids=str)
def test_a_slot_with_a_number_for_each_row_is_lazy_too(slot, options):
    class Counts(zoo.Optimizer):
        supports_lazy = True

        def slots(self, shape, layer_adaptation):
            return {"visits": slot}

        def update(self, gradient, weight, slots, step):
            return weight, {"visits": slots["visits"] + 1}

    (table, _, _), optimizer = weights(), Counts(lazy=True, **options)
    for ids in ([3, 1, 3], [1]):
        optimizer.apply([slices(ids)], [table])
    assert values([v for v in optimizer.variables if "visits" in v.name]).tolist() == [0, 2, 0, 1]
