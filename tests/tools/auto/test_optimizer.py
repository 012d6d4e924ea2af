"""`Auto` in the scripts that people write for Adam."""

import functools

import keras
import numpy as np
import pytest
from keras import layers

import tf_optzoo as zoo
from tests.support.models import flat
from tests.support.selection import every_backend, slow_on_tensorflow, tensorflow_only
from tests.tools.auto.summaries import column

pytestmark = [every_backend, pytest.mark.filterwarnings("error::UserWarning")]
X = np.random.default_rng(0).normal(size=(640, 4)).astype("float32")
Y = X[:, :1] * X[:, 1:2] + X[:, 2:3]


def perceptron(optimizer, *middle, seed=0, **options):
    keras.utils.set_random_seed(seed)
    hidden = layers.Dense(24, "relu", name="body")
    model = keras.Sequential([keras.Input((4,)), hidden, *middle, layers.Dense(1, name="head")])
    model.compile(optimizer, "mse", **options)
    return model


def fitted(model, y=Y, epochs=5, **options):
    """The share of the variance that is left."""
    model.fit(X, y, epochs=epochs, shuffle=False, verbose=0, **options)
    return np.mean((np.array(keras.ops.convert_to_numpy(model(X))) - y) ** 2) / y.var()


@functools.cache
def adams(epochs):
    return fitted(perceptron("adam"), epochs=epochs)


def test_it_reaches_adam_s_loss_in_a_third_of_the_steps_and_can_go_on():
    model = perceptron(zoo.Auto())
    first = fitted(model, epochs=4)
    assert first < adams(12)
    assert fitted(model, epochs=8) < 0.7 * first


@slow_on_tensorflow
@pytest.mark.parametrize("scale", [2.0**-30, 2.0**30])
def test_the_scale_of_the_loss_changes_nothing(scale):
    plain, scaled = perceptron(zoo.Auto()), perceptron(zoo.Auto(), loss_weights=scale)
    fitted(plain, epochs=1), fitted(scaled, epochs=1)
    np.testing.assert_allclose(flat(scaled.weights), flat(plain.weights), atol=1e-5)


@slow_on_tensorflow
@pytest.mark.parametrize(
    ("scale", "mean"), [(1e-4, 0), (1e3, 0), (1e5, 3), (1e5, -3), (1e7, 1), (30, 20)]
)
def test_the_scale_of_the_targets_matters_little(scale, mean):
    assert fitted(perceptron(zoo.Auto()), scale * (Y + mean), epochs=40) < 0.05


@slow_on_tensorflow
def test_each_output_has_its_own_scale():
    keras.utils.set_random_seed(0)
    hidden = layers.Dense(24, "relu")(x := keras.Input((4,)))
    model = keras.Model(x, [layers.Dense(1, name=name)(hidden) for name in ("price", "sign")])
    model.compile(zoo.Auto(), ["mse", keras.losses.BinaryCrossentropy(from_logits=True)])
    model.fit(X, [1e4 * (Y + 3), Y > 0], epochs=15, verbose=0)
    rates = column(model.optimizer, "Rate", float)
    assert rates["price/kernel"] > 500 * rates["sign/kernel"]


@slow_on_tensorflow
def test_inputs_of_very_different_sizes_are_all_learnt():
    keras.utils.set_random_seed(0)
    spread = layers.Rescaling(np.array([1000, 1, 1, 1], "float32"))
    model = keras.Sequential([keras.Input((4,)), spread, layers.Dense(24), layers.Dense(1)])
    model.compile(zoo.Auto(), "mse")
    assert fitted(model, X[:, :1] + X[:, 1:2], epochs=100) < 0.1


@slow_on_tensorflow
def test_validation_sees_batch_statistics_that_fit():
    model = perceptron(zoo.Auto(), layers.BatchNormalization())
    history = model.fit(X, Y, validation_data=(X, Y), epochs=3, verbose=0).history
    assert history["val_loss"][-1] < history["loss"][-1]


@slow_on_tensorflow
def test_a_plateau_lowers_every_rate_and_early_stopping_restores():
    model = perceptron(zoo.Auto())
    before = column(model.optimizer, "Rate", float)
    plateau = keras.callbacks.ReduceLROnPlateau(patience=1, min_delta=1e9)
    stop = keras.callbacks.EarlyStopping(patience=1, min_delta=1e9, restore_best_weights=True)
    history = model.fit(
        X, Y, validation_data=(X, Y), epochs=5, callbacks=[plateau, stop], verbose=0
    )
    after = column(model.optimizer, "Rate", float)
    assert after["body/kernel"] == pytest.approx(before["body/kernel"] / 10, rel=0.01)
    assert model.evaluate(X, Y, verbose=0) == pytest.approx(history.history["val_loss"][0])


@slow_on_tensorflow
@pytest.mark.parametrize("is_same_optimizer", [False, True])
def test_unfrozen_layers_learn_and_nothing_is_forgotten(is_same_optimizer):
    model = perceptron(optimizer := zoo.Auto())
    model.get_layer("body").trainable = False
    model.compile(optimizer, "mse")
    frozen = fitted(model, epochs=10)
    model.get_layer("body").trainable = True
    model.compile(optimizer if is_same_optimizer else zoo.Auto(), "mse")
    assert fitted(model, epochs=1) < 1.02 * frozen
    assert fitted(model, epochs=10) < 0.6 * frozen


@slow_on_tensorflow
def test_a_constraint_holds_the_average_where_it_holds_the_weight():
    dense = layers.Dense(1, kernel_constraint="non_neg")
    model = keras.Sequential([keras.Input((4,)), dense])
    model.compile(zoo.Auto(), "mse")
    fitted(model, X[:, :1] - X[:, 1:2], epochs=20)
    np.testing.assert_allclose(dense.kernel.numpy()[:2, 0], [1, 0], atol=0.1)


@slow_on_tensorflow
def test_a_batch_that_is_not_finite_is_skipped_with_a_warning():
    model, y = perceptron(zoo.Auto()), Y.copy()
    y[100] = np.inf
    with pytest.warns(UserWarning, match="not finite in 5 of the updates"):
        model.fit(X, y, epochs=5, verbose=0)
    assert model.evaluate(X, Y, verbose=0) < adams(12) * Y.var()


@slow_on_tensorflow
def test_batch_statistics_leave_out_a_batch_that_is_not_finite():
    model, x = perceptron(zoo.Auto(), layers.BatchNormalization()), X[:256].copy()
    x[100] = np.nan
    with pytest.warns(UserWarning, match="not finite"):
        model.fit(x, Y[:256], epochs=2, verbose=0)
    assert np.isfinite(flat(model.weights)).all()


@slow_on_tensorflow
@pytest.mark.parametrize("way", ["fit", "train_on_batch", "apply"])
def test_if_that_persists_it_is_an_error_and_the_weights_stay(way):
    model = perceptron(zoo.Auto())
    before, variables = flat(model.weights), model.trainable_variables
    step = {
        "fit": lambda: model.fit(X[:64], np.nan * Y[:64], verbose=0, epochs=30),
        "train_on_batch": lambda: model.train_on_batch(X, np.nan * Y),
        "apply": lambda: model.optimizer.apply([np.nan * v.numpy() for v in variables], variables),
    }[way]
    with pytest.raises(FloatingPointError, match="NaN or infinity in the inputs"):
        [step() for _ in range(30)]
    np.testing.assert_array_equal(flat(model.weights), before)


def descended(optimizer, y=Y, steps=300):
    """A loop of the user's own on TensorFlow, whose model is built inside the traced step."""
    import tensorflow as tf

    keras.utils.set_random_seed(0)
    model = keras.Sequential([layers.Dense(24, "relu"), layers.Dense(1)])

    @tf.function
    def step(x, y):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((model(x) - y) ** 2)
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)

    for start in np.arange(steps) * 32 % len(X):
        step(X[start : start + 32], y[start : start + 32])
    return np.mean((model(X) - y) ** 2)


@tensorflow_only
def test_a_custom_loop_sees_better_weights_than_adam_s():
    assert descended(zoo.Auto()) < 0.5 * descended(keras.optimizers.Adam())


@tensorflow_only
@pytest.mark.slow
def test_a_traced_loop_also_raises_if_no_gradient_is_finite():
    with pytest.raises(Exception, match="Most gradients were not finite"):
        descended(zoo.Auto(), np.nan * Y)


@slow_on_tensorflow
@pytest.mark.parametrize("shape", [(), (3,), (3, 2)])
def test_a_bare_variable_finds_its_optimum(shape):
    weight, optimizer = keras.Variable(np.zeros(shape, "float32")), zoo.Auto()
    for _ in range(400):
        optimizer.apply([weight.numpy() - np.float32(0.5)], [weight])
    np.testing.assert_allclose(weight.numpy(), 0.5, atol=0.02)


@slow_on_tensorflow
def test_low_memory_keeps_little_state_and_learns_about_as_adam_does():
    def wide(optimizer):
        return perceptron(optimizer, layers.Dense(512, "relu"), layers.Dense(512, "relu"))

    model = wide(zoo.Auto(memory="low"))
    assert fitted(model) < 1.5 * fitted(wide("adam"))  # Both end near 0.035, with noise.
    assert sum(v.numpy().nbytes for v in model.optimizer.variables) < 0.75 * model.count_params()


class Game(keras.Model):
    """A GAN for points in a plane, written as Keras' guide writes one."""

    def __init__(self, make):
        super().__init__()
        self.generator, self.critic = (
            keras.Sequential(
                [
                    keras.Input((n,)),
                    *(layers.Dense(32, "leaky_relu") for _ in "12"),
                    layers.Dense(m),
                ]
            )
            for n, m in ((4, 2), (2, 1))
        )
        self.compile()
        self.for_generator, self.for_critic, self.built = make(), make(), True

    def train_step(self, data):
        import tensorflow as tf

        noise, real = data
        for network, optimizer, sign in (
            (self.critic, self.for_critic, 1),
            (self.generator, self.for_generator, -1),
        ):
            with tf.GradientTape() as tape:
                fake = tf.nn.softplus(sign * self.critic(self.generator(noise)))
                loss = tf.reduce_mean(fake + (sign > 0) * tf.nn.softplus(-self.critic(real)))
            optimizer.apply(
                tape.gradient(loss, network.trainable_weights), network.trainable_weights
            )
        return {}


@tensorflow_only
@pytest.mark.slow
def test_a_gan_s_samples_are_no_worse_than_with_adam():
    angles = np.pi / 4 * (np.arange(len(X)) % 8)
    ring = (2 * np.stack([np.cos(angles), np.sin(angles)], 1) + 0.1 * X[::-1, :2]).astype("float32")

    def distance(make):
        keras.utils.set_random_seed(0)
        game, found = Game(make), []
        for _ in range(4):
            game.fit(X, ring, batch_size=64, epochs=25, verbose=0)
            found.append(np.abs(np.sort(game.generator(X), 0) - np.sort(ring, 0)).mean())
        return np.mean(found)

    assert distance(zoo.Auto) < distance(keras.optimizers.Adam)


class Stepping(keras.Sequential):
    def train_step(self, *args):
        return super().train_step(*args)


@slow_on_tensorflow
@pytest.mark.parametrize("place", ["list", "inner model"])
def test_steps_are_small_wherever_a_model_with_its_own_step_keeps_another_optimizer(place):
    rates = []
    for other in (None, keras.optimizers.Adam()):
        body = keras.Sequential([layers.Dense(24, "relu", name="body")])
        model = Stepping([keras.Input((4,)), body, layers.Dense(1)])
        if place == "list":
            model.others = [other]
        elif other:
            body.compile(other)
        model.compile(zoo.Auto(), "mse")
        model.fit(X[:8], Y[:8], verbose=0)
        rates.append(max(column(model.optimizer, "Rate", float).values()))
    assert rates[1] < 0.51 * rates[0]


@slow_on_tensorflow
def test_steps_are_large_only_in_fit():
    model = perceptron(zoo.Auto())
    rates = []
    for train in (model.train_on_batch, functools.partial(model.fit, verbose=0)) * 2:
        train(X[:8], Y[:8])
        rates.append(column(model.optimizer, "Rate", float)["body/kernel"])
    assert rates == pytest.approx([rates[1] / 2, rates[1]] * 2, rel=0.01)
