"""`Resume` within one process. `test_killed_runs.py` kills real ones."""

import contextlib
import copy
import errno
import os
import pickle
import stat
import tracemalloc
from pathlib import Path

import keras
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tf_optzoo as zoo
from tests.support.models import flat
from tests.support.selection import BACKEND, every_backend
from tests.tools.fit.resume.resumed_run import EPOCHS, STEPS, Batches, X, Y, after_step, compiled
from tests.tools.fit.resume.small_runs import Crash, crash_after, line, quick_on_pytorch
from tf_optzoo._engine.backends.processes import Processes
from tf_optzoo._tools.fit.resume.backup_folder import BackupFolder

pytestmark = every_backend

callbacks = keras.callbacks
with_strides = pytest.mark.skipif(
    BACKEND == "torch" and keras.version() < "3.16", reason="needs `steps_per_execution`"
)


def arrays():
    return {"x": X, "y": Y, "batch_size": 8}


def fit(model, *listed, data=arrays, epochs=EPOCHS):
    return model.fit(**data(), epochs=epochs, callbacks=list(listed), verbose=0)


def check(folder, steps, make=compiled, others=list, data=arrays, **options):
    """Break a run after `steps`, and resume it from another seed. Return both histories."""
    unbroken = make()
    expected = fit(unbroken, *others(), data=data)
    with pytest.raises(Crash):
        fit(make(), zoo.Resume(folder, **options), *others(), crash_after(steps), data=data)
    resumed = make(seed=1)
    history = fit(resumed, zoo.Resume(folder, **options), *others(), data=data)
    assert_array_equal(flat(resumed.weights), flat(unbroken.weights))
    return history, expected


def test_dropout_lora_and_shuffling_resume_in_mid_epoch(tmp_path):
    history, expected = check(tmp_path, 8, save_freq=7)
    assert history.epoch == [2, 3]
    assert history.history["loss"] == expected.history["loss"][2:]
    assert len(os.listdir(tmp_path)) == 1


class Shuffled(keras.utils.PyDataset):
    """Its order comes from NumPy's global generator."""

    def __len__(self):
        return 6

    def on_epoch_begin(self):
        self.rows = np.random.permutation(len(X)).reshape(6, -1)

    def __getitem__(self, index):
        rows = getattr(self, "rows", np.arange(len(X)).reshape(6, -1))[index]
        return X[rows, :2], Y[rows, 0]


@with_strides
def test_an_epoch_is_shuffled_as_before_and_goes_on_at_a_whole_call(tmp_path):
    def make(seed=0):
        keras.utils.set_random_seed(seed)
        return line(steps_per_execution=2)

    def others():
        return [callbacks.LambdaCallback(on_train_batch_begin=lambda i, logs: begun.append(i))]

    begun = []
    check(tmp_path, 6, make, others, lambda: {"x": Shuffled(), "shuffle": False}, save_freq=10)
    assert begun == [0, 2, 4] * (EPOCHS + 2) + [4] + [0, 2, 4] * (EPOCHS - 2)


def stop_at_epoch_end():
    stop = callbacks.LambdaCallback(on_epoch_end=lambda *_: setattr(stop.model, "stop_training", 1))
    return stop


def pairs():
    return {"x": X[:, :2], "y": Y[:, 0], "batch_size": 6}


@with_strides
def test_a_run_that_a_callback_ended_stays_ended_until_it_gets_more_epochs(tmp_path, capsys):
    model = line(steps_per_execution=2)

    def run(epochs):
        history = fit(model, stop_at_epoch_end(), zoo.Resume(tmp_path), data=pairs, epochs=epochs)
        return history.epoch, capsys.readouterr().out.partition(". Restored")[0]

    assert run(3) == ([0], "")
    assert run(3) == (
        [],
        "Resume: nothing is left to train, as a callback stopped the run at epoch 1",
    )
    assert run(4) == ([1], "Resume: going on at epoch 2 of 4, batch 1")
    assert run(2) == ([], "Resume: nothing is left to train, as the run has finished epoch 2")


@quick_on_pytorch
def test_a_stop_in_the_last_batch_of_an_epoch_does_not_end_the_run(tmp_path):
    model = line()
    stop = after_step(8, lambda: setattr(model, "stop_training", True))
    fit(model, zoo.Resume(tmp_path), stop, data=pairs)
    assert fit(line(), zoo.Resume(tmp_path), data=pairs).epoch == [1, 2, 3]


@quick_on_pytorch
@pytest.mark.parametrize(("step", "epochs_left"), [(1, [0, 1, 2, 3]), (10, [2, 3])])
def test_a_run_that_diverges_keeps_its_finite_backup(tmp_path, step, epochs_left):
    def make():
        masked = keras.layers.Dense(1)
        masked.add_weight((), keras.initializers.Constant(-np.inf), trainable=False)
        return line(masked)

    model = make()
    spoil = after_step(step, lambda: spoil.model.trainable_weights[1].assign([np.inf]))
    with pytest.warns(UserWarning, match="NaN or infinity"):
        fit(model, zoo.Resume(tmp_path), spoil, data=pairs)
    model = make()
    assert fit(model, zoo.Resume(tmp_path), data=pairs).epoch == epochs_left
    assert np.isfinite(flat(model.trainable_weights)).all()


@quick_on_pytorch
def test_it_is_copied_after_a_fit_that_ended_or_failed(tmp_path):
    resume = zoo.Resume(tmp_path)
    with pytest.raises(Crash):
        fit(line(), resume, crash_after(5), data=pairs)
    twin = copy.deepcopy(resume)
    assert fit(line(), twin, data=pairs, epochs=2).epoch == [1]
    assert fit(line(), pickle.loads(pickle.dumps(twin)), data=pairs).epoch == [2, 3]


@pytest.mark.parametrize("code", [errno.EINVAL, errno.EIO])
def test_a_folder_that_cannot_be_synced_is_no_error_but_a_failing_disk_is(
    tmp_path, monkeypatch, code
):
    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "fsync", fsync)
    folder = BackupFolder(tmp_path, Processes(None))
    folder.write({}, [])
    with pytest.raises(OSError) if code == errno.EIO else contextlib.nullcontext():
        folder.commit()


def stream():
    random = np.random.default_rng(0)
    while True:
        rows = random.integers(len(X), size=8)
        yield X[rows], Y[rows]


def dataset(known=True):
    tf = pytest.importorskip("tensorflow")
    tf.random.set_seed(0)  # The global seed is part of a shuffle's.
    data = tf.data.Dataset.from_tensor_slices((X, Y)).shuffle(24, seed=3).batch(8)
    return {"x": data if known else data.filter(lambda x, y: True), "shuffle": False}


def loader():
    import torch

    rows = torch.utils.data.TensorDataset(torch.tensor(X), torch.tensor(Y))
    return {"x": torch.utils.data.DataLoader(rows, 8, shuffle=True), "shuffle": False}


DATA = {
    "stream": (lambda: {"x": stream(), "steps_per_epoch": STEPS, "shuffle": False}, True),
    "py_dataset": (lambda: {"x": Batches()}, False),
    "arrays": (arrays, False),
    "tf_data": (dataset, False),
    "unknown_length": (lambda: dataset(known=False), True),
} | ({"loader": (loader, False)} if BACKEND == "torch" else {})


@quick_on_pytorch
@pytest.mark.parametrize("kind", DATA)
def test_the_data_goes_on_where_it_was(tmp_path, kind):
    data, rereads = DATA[kind]
    history, _ = check(tmp_path, 9, data=data, save_freq=1, reread_data=rereads)
    assert history.epoch == [2, 3]


@pytest.mark.slow
@pytest.mark.rotating
@pytest.mark.parametrize("kind", DATA)
@pytest.mark.parametrize(("stride", "steps"), [(1, 4), (1, 7), (2, 4), (2, 5)])
def test_any_place_in_any_data(tmp_path, kind, stride, steps):
    def make(seed=0):
        return compiled(seed=seed, steps_per_execution=stride)

    check(tmp_path, steps, make, data=DATA[kind][0], save_freq=1)


@quick_on_pytorch
def test_callbacks_and_wrappers_go_on_too(tmp_path):
    def make(seed=0):
        inner = zoo.Adam(0.01, gradient_accumulation_steps=2, state_dtype="bfloat16")
        return compiled(zoo.LossScaleOptimizer(zoo.MovingAverage(inner, 0.5), 4.0, 2), seed)

    def others():
        def settle(epoch, logs):
            if epoch == 0:
                setter.model.optimizer.beta_1 = 0.5

        setter = callbacks.LambdaCallback(on_epoch_end=settle)
        return [
            setter,
            zoo.EvaluationWeights(),
            callbacks.LearningRateScheduler(lambda epoch, rate: 0.9 * rate),
            callbacks.ReduceLROnPlateau("loss", 0.5, patience=2, min_delta=10),
            zoo.pruning.MagnitudePruning(0.5, 0, 4, 1, overrides={"lora_": 0}),
        ]

    history, expected = check(tmp_path, 8, make, others)
    assert history.history["learning_rate"] == expected.history["learning_rate"][2:]


@pytest.mark.slow
@pytest.mark.rotating
@pytest.mark.parametrize("kind", ["sharpness_aware", "mixed_float16", "replicas"])
def test_other_kinds_of_run(tmp_path, kind, request):
    if kind == "replicas" and BACKEND != "tensorflow":
        pytest.skip("needs TensorFlow")

    def make(seed=0):
        if kind == "replicas":
            with request.getfixturevalue("mirrored").scope():
                return compiled(zoo.Lookahead(zoo.Adam(shard_state=True), 3), seed)
        model = compiled(seed=seed)
        if kind == "sharpness_aware":
            model = zoo.SharpnessAwareMinimization(model)
            model(X)
        else:
            model.dtype_policy = kind
        model.compile(zoo.Adam(0.01), "mse")
        return model

    assert check(tmp_path, 6, make, save_freq=2)[0].epoch == [1, 2, 3]


@quick_on_pytorch
def test_a_finished_run_is_kept_and_can_be_lengthened(tmp_path):
    def run(epochs, *listed, seed=0):
        model = compiled(zoo.ScheduleFreeAdamW(0.01, jit_compile=False), seed)
        return model, fit(model, zoo.EvaluationWeights(), *listed, epochs=epochs).epoch

    first, _ = run(2, zoo.Resume(tmp_path))
    again, epochs = run(2, zoo.Resume(tmp_path), seed=1)
    assert epochs == []
    assert_array_equal(flat(again.weights), flat(first.weights))
    longer, epochs = run(3, zoo.Resume(tmp_path), seed=2)
    assert epochs == [2]
    assert_array_equal(flat(longer.weights), flat(run(3)[0].weights))
    assert fit(longer, epochs=1).epoch == [0]


@quick_on_pytorch
def test_early_stopping_keeps_its_best_weights_and_stays_stopped(tmp_path):
    def others():
        return [callbacks.EarlyStopping("loss", 10, 2, restore_best_weights=True)]

    history, expected = check(tmp_path, 8, others=others)
    assert (history.epoch, expected.epoch) == ([2], [0, 1, 2])
    again = compiled(seed=2)
    assert fit(again, zoo.Resume(tmp_path), *others()).epoch == []
    assert_array_equal(flat(again.weights), flat(expected.model.weights))


@quick_on_pytorch
def test_a_run_that_is_told_to_stop_in_mid_epoch_does_not_skip_the_rest(tmp_path):
    model = compiled()
    stop = after_step(5, lambda: setattr(model, "stop_training", True))
    fit(model, zoo.Resume(tmp_path), stop)
    assert fit(model, zoo.Resume(tmp_path)).epoch == [1, 2, 3]


@pytest.mark.skipif(BACKEND != "tensorflow", reason="the step is written for TensorFlow")
@pytest.mark.slow
@pytest.mark.rotating
def test_a_model_s_own_optimizers_and_unseeded_noise(tmp_path):
    import tensorflow as tf

    class TwoParts(keras.Sequential):
        def train_step(self, data):
            for layer, optimizer in zip(self.layers, self.parts, strict=True):
                with tf.GradientTape() as tape:
                    loss = tf.reduce_mean(
                        (self(data[0] + keras.random.normal((64,))) - data[1]) ** 2
                    )
                optimizer.apply(tape.gradient(loss, layer.weights), layer.weights)
            return {"loss": loss}

    def make(seed=0):
        keras.utils.set_random_seed(seed)
        model = TwoParts([keras.Input((64,)), keras.layers.Dense(8), keras.layers.Dense(64)])
        model.compile(jit_compile=False)
        model.parts = [zoo.Adam(0.01, jit_compile=False), keras.optimizers.Adam(0.01)]
        return model

    assert check(tmp_path, 5, make)[0].epoch == [1, 2, 3]


@quick_on_pytorch
def test_small_state_is_stored_small_and_one_array_at_a_time(tmp_path):
    layers = [keras.layers.Dense(256, use_bias=False) for _ in range(8)]
    model = keras.Sequential([keras.Input((256,)), *layers])
    model.compile(zoo.Adam(state_dtype="int8"), "mse")
    start = callbacks.LambdaCallback(on_train_end=lambda _: tracemalloc.start())
    try:
        model.fit(*np.ones((2, 1, 256)), callbacks=[start, zoo.Resume(tmp_path)], verbose=0)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    weights = 4 * model.count_params()
    assert 1.5 * weights < next(tmp_path.iterdir()).stat().st_size < 1.6 * weights
    assert peak < 0.5 * weights


@quick_on_pytorch
def test_a_backup_of_another_run_or_a_damaged_one_is_refused_and_kept(tmp_path):
    fit(compiled(), zoo.Resume(tmp_path), epochs=1)
    (path,) = tmp_path.iterdir()
    saved, frozen, wider = path.read_bytes(), compiled(), compiled()
    frozen.layers[-1].trainable = False
    wider.add(keras.layers.Dense(64))
    for model, difference in [
        (compiled(zoo.LAMB()), "optimizer 0 was AdamW, and is now LAMB"),
        (
            compiled(zoo.AdamW(0.01, state_dtype="int8")),
            "`state_dtype` was float32, and is now int8",
        ),
        (frozen, "was trainable, and is now frozen"),
        (wider, "model variable .* was absent"),
    ]:
        with pytest.raises(ValueError, match=difference):
            fit(model, zoo.Resume(tmp_path))
        assert path.read_bytes() == saved
    for damaged in (saved[:1000], saved[:1000] + b"wrong" + saved[1005:]):
        path.write_bytes(damaged)
        with pytest.raises(OSError, match="damaged"):
            fit(compiled(), zoo.Resume(tmp_path))


def test_bad_arguments(tmp_path):
    for name, values in {
        "backup_dir": ["", None, "gs://bucket/run", Path("s3://bucket") / "run"],
        "save_freq": [0, 1.5, True, "batch"],
        "reread_data": ["no"],
        "check_data": [None],
    }.items():
        for value in values:
            with pytest.raises(ValueError, match=name):
                zoo.Resume(**{"backup_dir": tmp_path, name: value})
    with pytest.raises(ValueError, match="only one `Resume`"):
        fit(compiled(), zoo.Resume(tmp_path), callbacks.BackupAndRestore(str(tmp_path)))
    with pytest.raises(RuntimeError, match="Keras' own `fit`"):
        zoo.Resume(tmp_path).on_train_begin()
    if BACKEND == "tensorflow":  # The others build a model before any callback runs.
        unbuilt = keras.Sequential([keras.layers.Dense(64)])
        unbuilt.compile("sgd", "mse")
        with pytest.raises(ValueError, match="`Input`"):
            fit(unbuilt, zoo.Resume(tmp_path))


def first_of_two(folder, own, other):
    """The first worker's folder with the backups `own`, beside a worker that has `other`."""
    processes = Processes(None)
    processes.count, processes._gather = 2, lambda row: [row, [0, 0, 0, *other][-len(row) :]]
    for number in own:
        writer = BackupFolder(folder, processes)
        writer.write({"number": number}, [])
        os.replace(folder / "worker-1.partial", folder / f"backup-{number}-worker-1-of-2.npz")
    return BackupFolder(folder, processes)


@pytest.mark.parametrize(
    ("own", "other", "chosen"),
    [([4, 5], [4], 4), ([4], [4, 5], 4), ([4, 5], [5], 5), ([1], [], None)],
)
def test_workers_take_the_newest_backup_that_all_have(tmp_path, own, other, chosen):
    folder = first_of_two(tmp_path, own, other)
    backup = folder.latest()
    folder.drop_unfinished()
    assert (backup and backup.header["number"]) == chosen
    assert not list(tmp_path.glob(f"backup-{(chosen or 0) + 1}-*"))


@pytest.mark.parametrize("other", [[], [4]])
def test_workers_with_no_backup_in_common_refuse_and_delete_nothing(tmp_path, other):
    with pytest.raises(ValueError, match="no backup in common"):
        first_of_two(tmp_path, [5], other).latest()
    with pytest.raises(ValueError, match="of 2 workers, and this run has 1"):
        BackupFolder(tmp_path, Processes(None)).latest()
    assert len(os.listdir(tmp_path)) == 1
