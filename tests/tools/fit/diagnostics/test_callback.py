"""`Diagnostics` and `summary`."""

import csv
import re

import keras
import numpy as np
import pytest

import tf_optzoo as zoo
from tests.support import assert_close, draws, embedding_model, fit, values, weights
from tests.support.selection import every_backend

pytestmark = every_backend


def state_keys(optimizer):
    store = {}
    optimizer.save_own_variables(store)
    return sorted(store), len(optimizer.variables)


def compiled(optimizer):
    model = embedding_model()
    model.compile(optimizer, "mse")
    return model


def test_fit_logs_the_numbers_of_plain_sgd_and_changes_nothing(tmp_path):
    # Plain SGD's step is its gradient, so the weights along the way are an independent measure.
    plain, path = compiled(zoo.SGD(0.1)), [values(embedding_model().weights)]
    for start in range(3):
        fit(plain, 1, start)
        path.append(values(plain.weights))
    steps = np.diff(path, axis=0)

    model, diagnostics = compiled(zoo.SGD(0.1)), zoo.Diagnostics(by_layer=True)
    callbacks = [diagnostics, keras.callbacks.CSVLogger(tmp_path / "log.csv")]
    history = fit(model, 3, callbacks=callbacks).history
    head = next(name for name in history if re.fullmatch("grad_norm/.*head", name))
    assert_close(history["grad_norm"], [np.sqrt((steps**2).sum(1).mean()) / 0.1])
    assert_close(history[head], [np.sqrt((steps[:, -12:] ** 2).sum(1).mean()) / 0.1])
    assert history["clipped"] == history["skipped"] == [0]
    with open(tmp_path / "log.csv") as log:
        assert float(next(csv.DictReader(log))["grad_norm"]) == history["grad_norm"][0]
    assert_close(values(model.weights), path[-1], 1e-6)
    assert state_keys(model.optimizer) == state_keys(plain.optimizer)
    assert len(diagnostics.plot().axes[0].lines) == 4


def test_a_custom_loop_reads_clipping_skips_and_the_first_bad_variable():
    variables = weights()
    optimizer = zoo.Lookahead(zoo.SGD(0.1, clipvalue=2.0, skip_nonfinite=True), 99)
    bad = draws(1)
    bad[1][0, 0] = bad[2][0] = np.nan
    steps, path = [draws(1), [9 * g for g in draws(2)], bad, draws(3)], [values(variables)]
    with zoo.Diagnostics().watch(optimizer) as diagnostics:
        for gradients in steps:
            optimizer.apply(gradients, variables)
            path.append(values(variables))
    with pytest.warns(UserWarning, match="step 3 .* head/kernel was not finite, nor .* head/bias"):
        logs = diagnostics.read()
    good = [0, 1, 3]
    squares = [sum((g**2).sum() for g in steps[i]) for i in good]
    ratio = np.linalg.norm(np.diff(path, axis=0)) / np.linalg.norm(np.array(path)[good])
    expected = {"grad_norm": np.sqrt(np.mean(squares)), "update_ratio": ratio}
    assert logs == pytest.approx(expected | {"clipped": 0.25, "skipped": 0.25}, rel=1e-5)
    assert (diagnostics.first_nonfinite, diagnostics.read()) == ("head/kernel", {})


def test_of_several_bad_steps_the_first_is_named():
    weight, optimizer = keras.Variable([1.0]), zoo.SGD(skip_nonfinite=True, jit_compile=False)
    with zoo.Diagnostics().watch(optimizer) as diagnostics:
        for gradient in (1.0, np.nan, np.inf):
            optimizer.apply([[gradient]], [weight])
    with pytest.warns(UserWarning, match="In step 2 "):
        diagnostics.read()


def test_the_rate_is_logged_and_a_schedule_that_has_run_out_is_named():
    model = compiled(zoo.SGD(keras.optimizers.schedules.PolynomialDecay(0.5, 4, 0.0)))
    with pytest.warns(UserWarning, match="ran out after 4 updates, so the last 2 of 6") as caught:
        history = fit(model, 2, epochs=4, callbacks=[zoo.Diagnostics()]).history
    assert history["learning_rate"] == [0.25, 0, 0, 0]
    assert sum("ran out" in str(each.message) for each in caught) == 1


def test_accumulated_calls_count_as_one_update_and_a_scaler_s_drops_as_skipped():
    whole = fit(compiled(zoo.Adam()), 2, size=16, callbacks=[zoo.Diagnostics()]).history
    model = compiled(zoo.Adam(gradient_accumulation_steps=2))
    parts = fit(model, 4, callbacks=[zoo.Diagnostics()]).history
    assert_close(parts["grad_norm"], whole["grad_norm"])
    model = compiled(keras.optimizers.LossScaleOptimizer(zoo.Adam(), float("inf")))
    assert fit(model, 2, callbacks=[zoo.Diagnostics()]).history["skipped"] == [1]


def test_an_interrupt_leaves_the_model_as_it_was():
    def interrupt(*_):
        raise KeyboardInterrupt

    model = compiled(zoo.Adam())
    fit(model, 1)
    before = model.train_function, state_keys(model.optimizer)
    stop = keras.callbacks.LambdaCallback(on_epoch_end=interrupt)
    with pytest.raises(KeyboardInterrupt):
        fit(model, 2, callbacks=[stop, zoo.Diagnostics()])
    assert (model.train_function, state_keys(model.optimizer)) == before
    fit(model, 1)
    assert model.optimizer.iterations.numpy() == 4


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="needs a tf_optzoo optimizer"):
        fit(compiled("sgd"), 1, callbacks=[zoo.Diagnostics()])
    with pytest.raises(ValueError, match=r"optimizer\.build"):
        zoo.Adam().summary()


def test_a_second_fit_compiles_nothing(monkeypatch):
    model = embedding_model()
    model.compile(zoo.SGD(0.0, jit_compile=False), "mse")
    first = fit(model, 1, callbacks=[zoo.Diagnostics()]).history
    monkeypatch.setattr("tf_optzoo._tools.fit.step_hook._compiled", None)
    assert fit(model, 1, callbacks=[zoo.Diagnostics()]).history == first
