"""Another run is refused by name, and the same run never is."""

import keras
import numpy as np
import pytest

import tf_optzoo as zoo
from tests.support.selection import every_backend
from tests.tools.fit.resume.small_runs import Crash, X, Y, crash_after, line, quick_on_pytorch, run

pytestmark = every_backend

layers = keras.layers


@quick_on_pytorch
def test_each_difference_is_named_and_the_backup_is_left_alone(tmp_path):
    run(line(), tmp_path)
    (path,) = tmp_path.iterdir()
    saved = path.read_bytes()
    for model, options, difference in [
        (line(layers.Dense(1, "tanh")), {}, "model, `layer 2.activation` was linear, .* tanh"),
        (line(loss="mae"), {}, "`loss` was mse, and is now mae"),
        (line(loss_weights=[2.0]), {}, "`loss_weights` was None"),
        (line(optimizer=lambda _: zoo.SGD(0.02)), {}, "`learning_rate` was 0.01, and is now 0.02"),
        (line(), {"batch_size": 16}, "`batch_size` was 32, and is now 16"),
        (line(), {"class_weight": {0: 1, 1: 2}}, "`class_weight` was None"),
        (line(), {"sample_weight": Y + 1.0}, "`sample_weight` was absent"),
        (line(), {"validation_split": 0.25}, r"`x` was shape \(12, 2\).* now shape \(9, 2\)"),
        (line(), {"y": 1 - Y}, "pairing of rows.*`check_data=False`"),
    ]:
        with pytest.raises(ValueError, match=difference):
            run(model, tmp_path, **options)
        assert [x.read_bytes() for x in tmp_path.iterdir()] == [saved]
    unchecked = zoo.Resume(tmp_path, check_data=False)
    assert line().fit(-X, Y, epochs=2, verbose=0, callbacks=[unchecked]).epoch == [1]
    assert run(line(), tmp_path, x=X[::-1].copy(), y=Y[::-1].copy(), epochs=3) == [2]


class Rows(keras.utils.PyDataset):
    def __init__(self, rows):
        super().__init__()
        self.rows, self.reads = np.random.default_rng().permutation(rows), 0

    def __len__(self):
        return 2

    def __getitem__(self, index):
        self.reads += 1
        return X[self.rows[index::2]], Y[self.rows[index::2]]


def endless(rows):
    while True:
        batch = np.random.default_rng().choice(rows, 4)
        yield X[batch], Y[batch]


@pytest.mark.parametrize(
    "data",
    [
        lambda rows: {"x": X[rows], "y": Y[rows]},
        lambda rows: {"x": Rows(rows)},
        lambda rows: {"x": endless(rows), "steps_per_epoch": 2, "shuffle": False},
    ],
    ids=["arrays", "py_dataset", "generator"],
)
@quick_on_pytorch
def test_the_second_fold_is_refused_and_the_first_goes_on(tmp_path, data):
    first, second = np.arange(8), np.r_[:7, 9]
    run(line(), tmp_path, **data(first))
    with pytest.raises(ValueError, match="another run: in the data, `x"):
        run(line(), tmp_path, **data(second))
    assert run(line(), tmp_path, epochs=2, **data(first)) == [1]


@pytest.mark.parametrize("kind", [zoo.SGD, keras.optimizers.SGD])
@quick_on_pytorch
def test_a_rate_that_the_run_changed_is_no_difference_but_one_set_afterwards_is(tmp_path, kind):
    def make(rate=0.1):
        return line(optimizer=lambda _: kind(rate))

    model, halve = make(), keras.callbacks.LearningRateScheduler(lambda _, rate: rate / 2)
    with pytest.raises(Crash):
        run(model, tmp_path, halve, crash_after(2), epochs=2)
    assert run(model, tmp_path, halve, epochs=2) == [1]
    assert run(model, tmp_path, halve, epochs=3) == [2]
    assert run(make(), tmp_path, halve, epochs=4) == [3]
    model.optimizer.learning_rate = 0.3
    for other in (model, make(0.1 / 16)):
        with pytest.raises(ValueError, match=r"`learning_rate` was 0\.1,"):
            run(other, tmp_path, halve, epochs=5)


@quick_on_pytorch
def test_a_recipe_goes_on_only_at_its_own_length(tmp_path):
    def make(steps):
        dense = layers.Dense(4), layers.Dense(4), layers.Dense(1)
        return line(*dense, optimizer=lambda model: zoo.recipe(model, steps, jit_compile=False))

    run(make(20), tmp_path)
    with pytest.raises(ValueError, match="`recipe` of another length"):
        run(make(40), tmp_path, epochs=2)
    assert run(make(20), tmp_path, epochs=2) == [1]
