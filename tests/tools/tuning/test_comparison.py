import itertools

import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose

import tf_optzoo as zoo
from tests.support.models import X, Y, network
from tests.support.selection import BACKEND, every_backend, tensorflow_only

pytestmark = every_backend


def drawing_sgd(rate):
    np.random.rand()
    return keras.optimizers.SGD(rate)


def compare(data, build_model=network, **options):
    defaults = {
        "optimizers": {"one": keras.optimizers.SGD, "two": drawing_sgd},
        "loss": "mse",
        "rates": [0.1],
        "seeds": 1,
        "epochs": 2,
        "progress": False,
    }
    return zoo.compare(build_model, data, **defaults | options)


class Shuffling(keras.utils.PyDataset):
    """Shuffles and augments with a generator of its own, which no global seed reaches."""

    def __init__(self):
        super().__init__()
        self.random, self.order = np.random.default_rng(0), np.arange(16)

    def __len__(self):
        return 4

    def __getitem__(self, index):
        rows = self.order[4 * index : 4 * index + 4]
        return X[rows] + self.random.random((4, 3), "float32"), Y[rows]

    def on_epoch_end(self):
        self.random.shuffle(self.order)


def tf_data():
    import tensorflow as tf

    pairs = tf.data.Dataset.from_tensor_slices((X, Y)).shuffle(16)
    return pairs.map(lambda x, y: (x + tf.random.uniform((3,)), y)).batch(4)


def data_loader():
    import torch

    pairs = torch.utils.data.TensorDataset(torch.tensor(X), torch.tensor(Y))
    return torch.utils.data.DataLoader(pairs, 4, shuffle=True, generator=torch.Generator())


def generator():
    dataset = Shuffling()
    return (dataset[i % 4] for i in itertools.count())


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("data", "options", "steps"),
    [
        (lambda: (X, Y), {"batch_size": 4}, 4),
        (Shuffling, {}, 4),
        (Shuffling, {"steps_per_epoch": 5}, 5),
        (generator, {"steps_per_epoch": 3, "validation_steps": 2}, 3),
        pytest.param(tf_data, {}, 4, marks=tensorflow_only),
        pytest.param(tf_data, {"steps_per_epoch": 5}, 5, marks=tensorflow_only),
        pytest.param(lambda: tf_data, {}, 4, marks=tensorflow_only),
        pytest.param(
            data_loader, {}, 4, marks=pytest.mark.skipif(BACKEND != "torch", reason="needs PyTorch")
        ),
    ],
)
def test_one_optimizer_entered_twice_ties(data, options, steps):
    one, two = compare(data(), validation_data=data(), **options).runs
    assert one.values == two.values
    assert one.steps == [steps, 2 * steps]


@pytest.mark.parametrize("data", [Shuffling, pytest.param(tf_data, marks=tensorflow_only)])
def test_epochs_and_seeds_still_differ(data):
    def fixed():
        model = network()
        model.compile(loss="mse", run_eagerly=True)
        return model

    unmoving = {"SGD": lambda rate: keras.optimizers.SGD(0.0)}
    runs = compare(data(), fixed, optimizers=unmoving, seeds=2).runs
    assert len({round(value, 5) for run in runs for value in run.values}) == 4


@tensorflow_only
def test_two_replicas(mirrored):
    import tensorflow as tf

    def shared():
        with mirrored.scope():
            return network()

    data = tf.data.Dataset.from_tensor_slices((X, Y)).batch(4)
    on_two, on_one = (compare(data, f, optimizers=[zoo.SGD]).runs[0] for f in (shared, network))
    assert_allclose(on_two.values, on_one.values, 1e-5)


def test_a_schedule_and_callbacks_that_start_afresh(tmp_path):
    def one_step(peak):
        return keras.optimizers.schedules.PiecewiseConstantDecay([0], [peak, 0.0])

    stop = keras.callbacks.EarlyStopping("loss", min_delta=1e-4, patience=1)
    result = compare((X, Y), schedule=one_step, callbacks=[stop], epochs=9)
    for run in result.runs:
        first, second, third = run.values
        assert first > second == pytest.approx(third)
    result.runs[1].optimizer = "one"
    del result.runs[1].steps[-1], result.runs[1].values[-1], result.runs[1].seconds[-1]
    assert len(result.plot().axes[0].lines[0].get_xdata()) == 3


def test_an_interrupted_comparison_keeps_its_finished_runs():
    def failing(error):
        def fail(logs):
            raise error

        callback = keras.callbacks.LambdaCallback(on_train_begin=fail)
        return lambda run: [callback] if run.optimizer == "two" else []

    with pytest.warns(UserWarning, match="after 1 of 4 runs"):
        result = compare((X, Y), callbacks=failing(KeyboardInterrupt), seeds=2)
    assert [(run.optimizer, len(run.values)) for run in result.runs] == [("one", 2)]
    assert str(result).endswith("1 of 4 runs finished.")
    with pytest.raises(MemoryError, match=r"\| one +\| 0.1"):
        compare((X, Y), callbacks=failing(MemoryError))


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (generator, {}, "a generator, so `steps_per_epoch`"),
        (lambda: itertools.islice(generator(), 3), {"steps_per_epoch": 2}, "after 3 batches"),
        pytest.param(lambda: tf_data().repeat(), {}, "endless", marks=tensorflow_only),
    ],
)
def test_data_of_no_fitting_length_is_refused(data, options, message):
    with pytest.raises(ValueError, match=message):
        compare(data(), **options)
