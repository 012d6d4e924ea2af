import csv
import functools

import keras
import numpy as np
import pytest
from keras import ops
from numpy.testing import assert_allclose, assert_array_equal

import tf_optzoo
from tests.support.backend import array, assert_same_weights, network
from tests.support.selection import every_backend

pytestmark = every_backend

optimize = functools.partial(tf_optzoo.optimize_input, verbose=False)
TARGET = np.array([[-1.0, 0.3, 2.0]], "float32")
START = np.full((1, 3), 0.5, "float32")
TERMS = {"near": lambda x: ops.sum(ops.subtract(x, TARGET) ** 2), "mass": ops.sum}


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("options", [{}, {"jit_compile": True}, {"run_eagerly": True, "steps": 5}])
def test_the_default_recipe(options, tmp_path):
    result = optimize(TERMS, initial=START, weights={"mass": 0.2}, output_dir=tmp_path, **options)
    iterates, previous = [START[0].astype("float64")], 0
    for step in range(options.get("steps", 100)):
        gradient = 2 * (iterates[-1] - TARGET[0]) + 0.2
        iterates.append(np.clip(iterates[-1] - 0.1 * 0.9**step * (gradient + previous / 2), 0, 1))
        previous = gradient
    near, mass = ((iterates - TARGET) ** 2).sum(axis=1), np.sum(iterates, axis=1)
    expected = np.array([near, mass, near + 0.2 * mass])

    assert_allclose(result.input, iterates[-1:], atol=1e-5)
    assert list(result.history) == ["near", "mass", "total"]
    assert_allclose(list(result.history.values()), expected, atol=1e-5)
    header, *history = rows(tmp_path / "history.csv")
    assert header == ["step", "near", "mass", "total"]
    assert_allclose(np.array(history, float).T, [range(len(near)), *expected], atol=1e-5)
    header, *written = rows(tmp_path / "iterates.csv")
    assert header == ["step", "x[0, 0]", "x[0, 1]", "x[0, 2]"]
    assert_allclose(np.array(written, float)[:, 1:], iterates, atol=1e-5)


def test_the_start_is_a_folded_normal_that_follows_the_seed():
    first, again, other = (
        optimize({"m": ops.sum}, [9999], steps=0, seed=s).input for s in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert (first != other).any()
    assert first.min() >= 0
    assert np.mean(first == 1) == pytest.approx(0.3173, abs=0.02)
    assert np.median(first) == pytest.approx(0.6745, abs=0.03)


@pytest.mark.parametrize(
    "optimizer",
    [
        lambda: keras.optimizers.SGD(0.25),
        lambda: keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(0.25)),
        lambda: tf_optzoo.SGD(0.25, loss_scale_factor=128),
    ],
)
def test_any_optimizer(optimizer):
    result = optimize(TERMS, initial=START, optimizer=optimizer(), steps=20)
    assert_allclose(result.input, TARGET - 0.5, atol=1e-4)
    assert (START == 0.5).all()


def test_terms_can_share_a_model_which_stays_as_it_is():
    model = network(3, 4, 2)

    def terms(x):
        logits = model(x)
        return {"margin": logits[:, 1] - logits[:, 0], "size": ops.mean(logits**2)}

    result = optimize(terms, initial=START, steps=10)
    assert result.history["total"][-1] < result.history["total"][0]
    assert result.history["size"][-1] == pytest.approx(np.mean(array(model(result.input)) ** 2))
    assert_same_weights(model, network(3, 4, 2), atol=0)


def test_a_term_of_weight_zero_is_only_watched():
    terms = {"mass": ops.sum, "log": lambda x: ops.sum(ops.log(x))}
    result = optimize(terms, initial=START, weights={"log": 0}, steps=10)
    assert not result.input.any()
    assert result.history["log"][-1] == -np.inf


def test_progress(capsys):
    tf_optzoo.optimize_input(TERMS, initial=START, steps=3)
    assert "3/3" in capsys.readouterr().err
    optimize(TERMS, initial=START, steps=3)
    assert not capsys.readouterr().err


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    names = ["=1+1", "+x", "-x", "@x", "\t=x", "007", 'größe, "b"\nc']
    result = optimize(dict.fromkeys(names, ops.sum), (1,), steps=0, output_dir=tmp_path)
    assert rows(tmp_path / "history.csv")[0][1:-1] == [*(f"'{n}" for n in names[:-1]), names[-1]]
    assert list(result.history)[:-1] == names


def test_an_earlier_record_is_kept(tmp_path):
    run = functools.partial(optimize, initial=START, output_dir=tmp_path / "run")
    run(TERMS, steps=2)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        run(TERMS, steps=0)
    with pytest.raises(ValueError, match="scalar"):
        run({"faulty": ops.abs}, overwrite=True)
    assert len(rows(tmp_path / "run/history.csv")) == 4
    run(TERMS, steps=0, overwrite=True)
    assert len(rows(tmp_path / "run/history.csv")) == 2


@pytest.mark.parametrize(
    ("term", "message"), [(ops.log, "'pole' is -inf after 1 steps"), (ops.sqrt, "gradient")]
)
def test_divergence_is_named_and_its_steps_are_on_file(term, message, tmp_path):
    with pytest.raises(FloatingPointError, match=message):
        optimize({"pole": term}, initial=[0.1], output_dir=tmp_path)
    assert rows(tmp_path / "iterates.csv")[1:] == [["0", "0.1"], ["1", "0.0"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"shape": None}, "either `shape`"),
        ({"initial": START}, "not both"),
        ({"shape": (None, 3)}, r"shape\[0\]=None"),
        ({"steps": -1}, "steps=-1"),
        ({"terms": {}}, "one or more"),
        ({"terms": [ops.sum]}, "a dict of functions"),
        ({"terms": ops.sum}, "named scalars"),
        ({"terms": {"total": ops.sum}}, "'total'"),
        ({"terms": {"wide": ops.abs}}, r"'wide'.*\(1, 3\)"),
        ({"terms": {"constant": lambda x: 1.0}}, "No term has a gradient"),
        ({"weights": {"mas": 1}}, r"\['mas'\].*'mass'"),
        ({"weights": {"mass": np.inf}}, "finite"),
        ({"weights": {"near": 0, "mass": 0}}, "nothing to minimize"),
        ({"optimizer": "adam", "learning_rate": 1}, "default optimizer"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    if "gradient" in message and keras.backend.backend() == "jax":
        pytest.skip("JAX gives zeros where there is no gradient")
    with pytest.raises(ValueError, match=message):
        optimize(**{"terms": TERMS, "shape": (1, 3)} | arguments)
