"""Optimizers and clippers that users write."""

import dataclasses
import pickle

import keras
import numpy as np
import pytest
from keras import ops

import tf_optzoo as zoo
from tests.support import assert_close, embedding_model, fit, train, values, weights
from tests.support.selection import every_backend, slow_on_tensorflow
from tf_optzoo.hyperparameters import Fraction, Scheduled, ScheduledPositive

pytestmark = every_backend


def keras_style(base):
    """A subclass as Keras' users write them: a rate of its own, and a smoothed gradient."""

    class Smoothed(base):
        def build(self, variables):
            if self.built:
                return
            super().build(variables)
            self.calls = self.add_variable((), name="calls")
            self.means = [self.add_variable_from_reference(v, "mean") for v in variables]

        def update_step(self, gradient, variable, learning_rate):
            mean = self.means[self._get_variable_index(variable)]
            self.assign(mean, 0.5 * mean + 0.5 * ops.convert_to_tensor(gradient))
            self.assign_add(self.calls, 1.0)
            age = ops.cast(self.iterations, "float32")
            super().update_step(ops.convert_to_tensor(mean), variable, learning_rate / (2 + age))

    return Smoothed


@pytest.mark.parametrize(
    "options",
    [
        {"weight_decay": 0.3, "global_clipnorm": 0.5, "loss_scale_factor": 8.0},
        {"gradient_accumulation_steps": 2, "clipvalue": 0.2},
        {"use_ema": True, "ema_momentum": 0.5, "ema_overwrite_frequency": 2},
    ],
    ids=lambda options: next(iter(options)),
)
def test_a_keras_style_subclass_gives_keras_numbers(options):
    def run(base):
        variables, optimizer = weights(), keras_style(base)(0.1, **options)
        if "use_ema" not in options:  # Keras averages before its constraint, and we after.
            variables[0].constraint = keras.constraints.MaxNorm(0.5)
        start = variables[0].constraint(variables[0].value) if variables[0].constraint else None
        if start is not None:
            variables[0].assign(start)
        return [*train(optimizer, variables, range(6)), optimizer.calls.numpy()]

    assert_close(run(zoo.Adam), run(keras.optimizers.Adam))


@slow_on_tensorflow
def test_a_keras_style_subclass_accumulates_saves_and_resets_in_fit(tmp_path):
    def compiled(**options):
        model = embedding_model()
        model.compile(keras_style(zoo.Nadam)(0.1, **options), "mse")
        return model

    whole, first = compiled(), compiled(gradient_accumulation_steps=2)
    fit(whole, 3, size=16)
    fit(first, 3)
    first.save_weights(tmp_path / "m.weights.h5")
    resumed = compiled(gradient_accumulation_steps=2)
    resumed.load_weights(tmp_path / "m.weights.h5")
    fit(resumed, 3, start=3)
    assert_close(values(resumed.weights), values(whole.weights))
    assert resumed.optimizer.calls.numpy() == 3 * len(whole.weights)
    resumed.optimizer.reset()
    assert not values([resumed.optimizer.calls, *resumed.optimizer.means]).any()


def test_an_update_step_alone_is_an_optimizer():
    class Signs(zoo.Optimizer):
        def update_step(self, gradient, variable, learning_rate):
            self.assign_sub(variable, learning_rate * ops.sign(gradient))

    weight = keras.Variable([1.0], name="w")
    Signs(0.25, groups=[zoo.Group("w", 2.0)]).apply([[7.0]], [weight])
    assert weight.numpy() == 0.5


def test_whole_model_state_reaches_an_override():
    class Plain(zoo.Prodigy):
        def update_step(self, gradient, variable, learning_rate):
            super().update_step(gradient, variable, learning_rate)

    results = [train(kind(initial_d=0.01), weights(), [0, 0, 0]) for kind in (Plain, zoo.Prodigy)]
    assert_close(*results)


@pytest.mark.parametrize(("name", "gradient"), [("clipvalue", 100.0), ("weight_decay", 0.0)])
def test_a_base_argument_can_be_fixed(name, gradient):
    weight, kind = keras.Variable([1.0]), type("Fixed", (zoo.SGD,), {name: 0.5})
    kind.from_config(kind(1.0).get_config()).apply([[gradient]], [weight])
    assert weight.numpy() == 0.5
    with pytest.raises(ValueError, match=f"no argument `{name}`"):
        kind(**{name: 0.1})


@pytest.mark.parametrize("name", ["due", "applies", "moves", "calls", "finite"])
def test_a_rule_s_scalars_are_apart_from_the_engine_s(name):
    class EveryThird(zoo.Optimizer):
        def step_scalars(self, step):
            return {name: step.count % 3 == 0}

        def update(self, gradient, weight, slots, step):
            return ops.where(getattr(step, name), weight - gradient, weight), slots

    weight = keras.Variable([0.0])
    optimizer = EveryThird(gradient_accumulation_steps=2, skip_nonfinite=True, jit_compile=False)
    for _ in range(8):
        optimizer.apply([[1.0]], [weight])
    assert weight.numpy() == -1


def test_a_hyperparameter_may_be_called_decay():
    class Decaying(zoo.Optimizer):
        decay: Fraction = 0.5

        def update(self, gradient, weight, slots, step):
            return weight * self.decay, slots

    weight = keras.Variable([8.0])
    Decaying(0.5, weight_decay=1.0).apply([[0.0]], [weight])
    assert weight.numpy() == 2


@pytest.mark.parametrize("name", ["count", "state", "iterations", "built"])
def test_a_clash_with_the_engine_s_names_is_refused(name):
    with pytest.raises(ValueError, match=f"cannot call a hyperparameter `{name}`"):
        type("Clash", (zoo.Optimizer,), {"__annotations__": {name: Scheduled}, name: 1.0})


@pytest.mark.parametrize(
    ("hooks", "message"),
    [
        ({"update": lambda self, g, w, s, step: (w, {"velocty": g})}, "'velocty'.*'velocity'"),
        ({"update": lambda self, g, w, s, step: (ops.sum(w), s)}, r"shape \(2,\) into \(\)"),
        ({"step_scalars": lambda self, step: {"state": step.count}}, "returns 'state'"),
        ({"slots": lambda self, *_: {"accumulator": zoo.Slot()}}, "'accumulator'"),
        (
            {
                "whole_model_state": lambda self: {"total": zoo.Slot()},
                "advance": lambda self, totals, step: {"totl": step.count},
            },
            "'totl'.*'total'",
        ),
    ],
)
def test_a_mistake_in_a_rule_is_named(hooks, message):
    with pytest.raises(ValueError, match=message):
        type("Faulty", (zoo.Momentum,), hooks)().apply([[1.0, 1.0]], [keras.Variable([0.0, 0.0])])


@keras.saving.register_keras_serializable("tests")
@dataclasses.dataclass
class Softly(zoo.clipping.TensorClipper):
    limit: ScheduledPositive

    def clip(self, gradient, weight):
        return self.limit * ops.tanh(gradient / self.limit)


def test_a_clipper_of_your_own_is_checked_scheduled_and_saved():
    with pytest.raises(ValueError, match="limit=-1"):
        Softly(-1)
    schedule = keras.optimizers.schedules.PiecewiseConstantDecay([0], [1.0, 2.0])
    weight = keras.Variable([0.0])
    optimizer = pickle.loads(pickle.dumps(zoo.SGD(1.0, clipping=[Softly(schedule)])))
    for _ in range(2):
        optimizer.apply([[100.0]], [weight])
    assert_close(weight.numpy(), [-3.0])
    assert_close(ops.convert_to_numpy(Softly(schedule)([[100.0]], step=1)[0]), [2.0])
    with pytest.raises(ValueError, match="with `step=`"):
        Softly(schedule)([np.ones(1, "float32")])
