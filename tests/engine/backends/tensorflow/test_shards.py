"""`shard_state` under `tf.distribute`, and small state with sparse gradients and checkpoints."""

import collections
import functools
import re

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_optzoo as zoo
from tests.engine.backends.tensorflow.replicated import SMALL, built, descend, runs
from tests.support import (
    assert_close,
    embedding_model,
    fit,
    language_model,
    run_two_workers,
    values,
)
from tests.support import quadratic as problem
from tests.support.graphs import compiled_calls
from tests.support.replicas import assert_identical_replicas
from tests.support.table import VARIED, rows
from tf_optzoo._engine.backends.tensorflow import distribute

ONE_DEVICE = tf.distribute.get_strategy()
OPTIONS = {
    "global_clipnorm": 5.0,
    "gradient_accumulation_steps": 2,
    "skip_nonfinite": True,
    "use_ema": True,
}


@rows(quick=["AdamW", "Prodigy"], always=VARIED)
@pytest.mark.replicas(2, 4)
def test_sharded_equals_one_device(mirrored, make):
    make = functools.partial(make, **OPTIONS, jit_compile=False)
    optimizer, trained = built(mirrored, lambda: make(shard_state=True))
    expected = descend(ONE_DEVICE, *built(ONE_DEVICE, make), range(6), lambda step: step)
    assert_close(descend(mirrored, optimizer, trained, range(6)), expected)
    assert_identical_replicas(mirrored, trained)


@pytest.mark.parametrize("compile_step", [tf.function, lambda f: f], ids=["graph", "eager"])
@pytest.mark.slow
@pytest.mark.replicas(2, 4)
def test_random_bits_agree_however_the_state_is_divided(mirrored, compile_step):
    make = functools.partial(zoo.AdamW, 0.01, **SMALL)
    expected = descend(ONE_DEVICE, *built(ONE_DEVICE, make, "bfloat16"), range(3))
    optimizer, trained = built(mirrored, lambda: make(shard_state=True), "bfloat16")
    assert_close(descend(mirrored, optimizer, trained, range(3), compile_step), expected)
    assert_identical_replicas(mirrored, trained)


@pytest.mark.slow
@pytest.mark.parametrize("shard_state", [False, True])
def test_int4_on_replicas_equals_one_device(mirrored, shard_state):
    make = functools.partial(
        zoo.AdamW, 0.01, state_dtype="int4", accumulation_dtype="int8", **OPTIONS
    )
    expected = descend(ONE_DEVICE, *built(ONE_DEVICE, make), range(4))
    optimizer, trained = built(mirrored, lambda: make(shard_state=shard_state))
    assert_close(descend(mirrored, optimizer, trained, range(4)), expected)
    assert_identical_replicas(mirrored, trained)


def by_device(optimizer):
    sizes = collections.Counter()
    for variable in optimizer.variables:
        pieces = getattr(variable, "pieces", None)
        for piece in pieces.values() if pieces else variable.value.values:
            sizes[piece.device] += piece.shape.num_elements() * piece.dtype.size
    return sizes


@pytest.mark.parametrize("kind", [zoo.AdamW, zoo.Muon, zoo.SOAP])
@pytest.mark.replicas(2, 4)
def test_each_replica_holds_its_share(mirrored, kind):
    shapes = [(32, 32), (32,)] * 16 + [(2001, 32)] * (kind is zoo.AdamW)
    with mirrored.scope():
        optimizer = kind(shard_state=True)
        optimizer.build([keras.Variable("zeros", shape) for shape in shapes])
    sizes = by_device(optimizer)
    assert len(sizes) == mirrored.num_replicas_in_sync
    assert max(sizes.values()) < 1.05 * problem.state_bytes(optimizer) / len(sizes)


@pytest.mark.parametrize("name", language_model.SETUPS)
@pytest.mark.replicas(2, 4)
def test_all_the_state_is_divided(mirrored, name):
    with mirrored.scope():
        optimizer = language_model.compiled(name, shard_state=True).optimizer
    share = 1.2 / mirrored.num_replicas_in_sync
    assert max(by_device(optimizer).values()) <= share * problem.state_bytes(optimizer)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The file resumes")
@pytest.mark.parametrize(
    "name",
    [
        "Lookahead",
        "MovingAverage",
        *(pytest.param(name, marks=pytest.mark.rotating) for name in ("SWA", "recipe")),
    ],
)
def test_wrappers_and_split_tables_train_and_resume_as_on_one_device(mirrored, name, tmp_path):
    plain = language_model.compiled(name, jit_compile=False)
    with mirrored.scope():
        model = language_model.compiled(name, jit_compile=False, shard_state=True)
    language_model.train(plain, range(3))
    plain.save_weights(tmp_path / "run.weights.h5")
    model.load_weights(tmp_path / "run.weights.h5")
    assert_close(language_model.train(model, range(3, 8)), language_model.train(plain, range(3, 8)))
    assert_identical_replicas(mirrored, model.weights)


@pytest.mark.parametrize("compile_step", [tf.function, lambda f: f], ids=["graph", "eager"])
def test_weights_are_gathered_only_when_they_move(mirrored, compile_step, monkeypatch):
    gathers, gather = [], distribute.gather

    def counted(x):
        tf.numpy_function(lambda: gathers.append(1), [], [])
        return gather(x)

    monkeypatch.setattr(distribute, "gather", counted)
    with mirrored.scope():
        weight = keras.Variable("ones", (8, 2))
        inner = zoo.Momentum(gradient_accumulation_steps=2, shard_state=True, jit_compile=False)
        optimizer = zoo.SWA(zoo.Lookahead(inner, sync_period=2))
        optimizer.build([weight])
    step = compile_step(lambda: mirrored.run(lambda: optimizer.apply([tf.ones((8, 2))], [weight])))
    so_far = []
    for _ in range(5):
        step()
        so_far.append(len(gathers) / mirrored.num_replicas_in_sync)
    assert so_far == [0, 1, 1, 3, 3]


def test_a_wrapper_s_own_formula_sees_whole_variables(mirrored):
    class Centred(zoo.Lookahead):
        def follow(self, weight, slot, step):
            return weight - keras.ops.mean(weight), slot

    def trained(strategy):
        optimizer = lambda: Centred(zoo.SGD(shard_state=True, jit_compile=False))  # noqa: E731
        return descend(strategy, *built(strategy, optimizer), range(1))

    assert_close(trained(mirrored), trained(ONE_DEVICE))


def test_row_sums_do_not_speak_for_a_subclass_s_formula(mirrored):
    class Centred(zoo.LAMB):
        def update(self, gradient, weight, slots, step):
            return super().update(gradient - keras.ops.mean(gradient), weight, slots, step)

    def most_pieces(kind):
        optimizer, _ = built(mirrored, lambda: kind(shard_state=True))
        return max(len(getattr(variable, "pieces", ())) for variable in optimizer.variables)

    assert (most_pieces(zoo.LAMB), most_pieces(Centred)) == (mirrored.num_replicas_in_sync, 1)


@pytest.mark.replicas(2, 4)
def test_matrix_work_is_divided(mirrored):
    def calls(shard_state):
        with mirrored.scope():
            trained = [keras.Variable("ones", (8, 8)) for _ in range(8)]
            optimizer = zoo.Muon(shard_state=shard_state)
            optimizer.build(trained)
        step = tf.function(
            lambda: mirrored.run(lambda: optimizer.apply([tf.ones((8, 8))] * 8, trained))
        )
        return len(compiled_calls(step.get_concrete_function().graph))

    assert calls(False) - calls(True) == 8 * (mirrored.num_replicas_in_sync - 1)


def test_a_replica_may_hold_nothing_and_an_overflow_stops_all(mirrored):
    with mirrored.scope():
        weight = keras.Variable([1.0])
        optimizer = zoo.Prodigy(shard_state=True, skip_nonfinite=True, initial_d=0.1)
    step = tf.function(lambda g: mirrored.run(lambda: optimizer.apply([g / 2], [weight])))
    step(tf.constant([np.inf]))
    assert (weight.numpy(), optimizer.skipped_updates.numpy()) == (1, 1)
    step(tf.constant([1.0]))
    assert weight.numpy() < 1
    assert_identical_replicas(mirrored, [weight, optimizer.iterations])


@pytest.mark.slow
@pytest.mark.parametrize("lazy", [False, True])
def test_fit_reports_and_saves_as_on_one_device(mirrored, lazy, tmp_path):
    def compiled(strategy, **options):
        with strategy.scope():
            model = embedding_model()
            optimizer = zoo.Adam(0.01, lazy=lazy, global_clipnorm=1.0, jit_compile=False, **options)
            model.compile(keras.optimizers.LossScaleOptimizer(optimizer, 4.0), "mse")
        return model

    sharded, plain = compiled(mirrored, shard_state=True), compiled(ONE_DEVICE)
    logs = [fit(model, 3, callbacks=[zoo.Diagnostics()]).history for model in (sharded, plain)]
    # An update by rows measures only those rows of the weight.
    for name in ["grad_norm", "clipped"] + ["update_ratio"] * (not lazy):
        assert_close(logs[0][name], logs[1][name])
    sharded.save(tmp_path / "sharded.keras")
    plain.save_weights(tmp_path / "plain.weights.h5")
    alone = keras.saving.load_model(tmp_path / "sharded.keras")
    sharded.optimizer.inner_optimizer.reset()
    sharded.load_weights(tmp_path / "plain.weights.h5")
    for model in (plain, alone, sharded):
        fit(model, 2, start=3)
        assert_close(values(model.weights), values(plain.weights))


@pytest.mark.parametrize("before_build", [False, True])
def test_a_checkpoint_moves_between_replica_counts_and_types(mirrored, before_build, tmp_path):
    def momentum(optimizer):
        return problem.slots_of(optimizer)["slot.0.momentum"]

    make = functools.partial(zoo.Adam, jit_compile=False)
    optimizer, trained = built(ONE_DEVICE, make)
    problem.descend(optimizer, trained, range(1))
    seen = [momentum(optimizer)]
    for strategy, options in [
        (mirrored, {"shard_state": True}),
        (mirrored, {"shard_state": True, "state_dtype": "int8"}),
        (ONE_DEVICE, {"state_dtype": "int8"}),
        (ONE_DEVICE, {}),
    ]:
        path = tf.train.Checkpoint(optimizer=optimizer).write(str(tmp_path / str(len(seen))))
        with strategy.scope():
            trained, optimizer = problem.variables(), make(**options)
            if not before_build:
                optimizer.build(trained)
            status = tf.train.Checkpoint(optimizer=optimizer).read(path)
            optimizer.build(trained)
        status.assert_consumed()
        seen.append(momentum(optimizer))
    np.testing.assert_equal([seen[1], seen[3], seen[4]], [seen[0], seen[2], seen[2]])
    assert 0 < problem.relative_error(seen[2], seen[0], 0) < 0.02


@pytest.mark.parametrize("jit_compile", [False, True])
@pytest.mark.parametrize("width", [8, 300])
def test_lazy_rows_are_stored_as_dense_ones_would_be(jit_compile, width):
    def table_after(gradient):
        table = keras.Variable("ones", (600, width), "bfloat16")
        optimizer = zoo.Adam(0.01, lazy=True, **SMALL)
        optimizer.build([table])
        step = tf.function(lambda: optimizer.apply([gradient], [table]), jit_compile=jit_compile)
        for _ in range(3):
            step()
        return values([table, *optimizer.variables])

    rows = tf.IndexedSlices(
        tf.random.stateless_normal((3, width), (1, 2)), [7, 599, 7], [600, width]
    )
    assert_close(table_after(rows), table_after(tf.convert_to_tensor(rows)), 1e-6)


@pytest.mark.slow
def test_a_step_under_xla_keeps_no_temporary_or_constant_for_each_weight():
    def stepped(jit_compile):
        trained = [keras.Variable("ones", (256, 256), "bfloat16") for _ in range(3)]
        optimizer = zoo.Adam(0.01, **SMALL)
        optimizer.build(trained)
        step = tf.function(lambda g: optimizer.apply([g] * 3, trained), jit_compile=jit_compile)
        step(gradient)
        return step, values(trained)

    gradient = tf.random.stateless_normal((256, 256), (1, 2))
    (step, actual), (_, expected) = stepped(True), stepped(False)
    assert np.mean(actual == expected) > 0.999
    program = step.experimental_get_compiler_ir(gradient)("optimized_hlo")
    assert program.count(" conditional(") >= 3
    assert not re.search(r"\[(256,256|65536)\]\S* constant\(", program)


@pytest.mark.slow
def test_two_workers(tmp_path):
    first, second = run_two_workers("tests.engine.backends.tensorflow.replicated", tmp_path)
    for name, expected in runs(ONE_DEVICE, False).items():
        np.testing.assert_array_equal(first[name], second[name], name)
        assert_close(first[name], expected)
    assert_close(first["unsharded"], first["AdamW"])
