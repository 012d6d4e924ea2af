import keras
import numpy as np
import pytest

import tf_optzoo as zoo
from tf_optzoo._tools.tuning.comparison import Comparison, Run, compare
from tf_optzoo._tools.tuning.contenders import contenders

DATA = (np.eye(2, dtype="float32"), np.ones((2, 1), "float32"))


def build_model():
    model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1, use_bias=False)])
    model.compile(loss="mse", metrics=["mae"])
    return model


@pytest.mark.slow
def test_runs_share_their_start_and_divergence_is_a_result(tmp_path, capsys):
    optimizers = {"ours": zoo.SGD, "Keras'": keras.optimizers.SGD}
    rates = {"ours": [0.5, 1e30], "Keras'": [0.5]}
    result = compare(
        build_model,
        DATA,
        optimizers,
        validation_data=DATA,
        metric="val_mae",
        rates=rates,
        seeds=2,
        epochs=4,
    )
    assert "6/6" in capsys.readouterr().err
    assert [run.diverged for run in result.runs] == [False, False, True, True, False, False]
    ours, other_seed, *_, theirs, _ = result.runs
    np.testing.assert_allclose(ours.values, theirs.values, 1e-5)
    np.testing.assert_allclose(np.divide(ours.values[1:], ours.values[:-1]), 0.5, 1e-4)
    assert ours.values != other_seed.values
    assert ours.steps == [1, 2, 3, 4]
    assert {row.best_rate for row in result.rows} == {0.5}
    assert len(result.plot(tmp_path / "curves.png").axes[0].lines) == 2
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")


def test_the_table():
    def run(name, rate, values, diverged=False):
        return Run(
            name, rate, 0, [10, 20][: len(values)], [1.0, 2.0][: len(values)], values, diverged
        )

    runs = [
        run("wild|one", 1.0, [], diverged=True),
        *(run("A", 0.1, values) for values in ([0.5, 0.8], [0.7, 0.9])),
        run("A", 1.0, [0.9, 0.99]),
        run("A", 1.0, [0.2], diverged=True),
    ]
    assert [
        " ".join(line.split())
        for line in str(Comparison(runs, "accuracy", True, 0.7)).splitlines()[2:]
    ] == [
        "| A | 0.1 (edge) | 0.85 ± 0.05 | 15 | 1.50 | 1 |",
        r"| wild\|one | – | diverged | – | – | 1 |",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"optimizers": {"a": zoo.SGD()}}, "functions that make an optimizer"),
        ({"rates": {"Adam": [0.1]}}, "at least one learning rate for SGD"),
        ({"seeds": 0}, "seeds=0"),
        ({"steps_per_epoch": 0}, "steps_per_epoch=0"),
        ({"schedule": keras.optimizers.schedules.CosineDecay(1.0, 9)}, "from a peak learning rate"),
        ({"callbacks": [print]}, "`Callback` objects"),
        ({"metric": "acuracy"}, r"one of \['loss', 'mae'\]"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        compare(build_model, DATA, **{"optimizers": [zoo.SGD], "progress": False} | arguments)


def test_a_function_of_two_arguments_gets_each_run_s_model():
    models = []

    def make(rate, model):
        models.append(model)
        return zoo.SGD(rate, groups=zoo.layer_decay(model))

    result = compare(build_model, DATA, {"a": make}, rates=[0.5], seeds=1, epochs=2, progress=False)
    np.testing.assert_allclose(result.runs[0].values[1] / result.runs[0].values[0], 0.25, 1e-4)
    assert models[-1].optimizer.iterations.numpy() == 2


@pytest.mark.parametrize(
    ("make", "centre"),
    [
        (zoo.Prodigy, 1),
        (keras.optimizers.SGD, 0.01),
        (lambda rate: zoo.Lookahead(zoo.Prodigy(rate)), 1),
        (lambda scale=2.0, *, model: zoo.Adam(1e-3 * scale), 2),
    ],
)
def test_the_default_grid_is_centred_and_widens_three_times_at_most(make, centre):
    (contender,) = contenders({"a": make}, None).values()
    grid = contender.grid(float, None)
    assert grid == pytest.approx([centre / 10, centre, centre * 10])
    for _ in range(5):
        contender.widen(grid, None)
    assert grid == pytest.approx(centre * np.logspace(-4, 1, 6))
