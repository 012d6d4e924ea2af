import keras
import numpy as np
import pytest
from keras import layers
from numpy.testing import assert_allclose

import tf_optzoo as zoo
from tests.support.selection import every_backend, tensorflow_only

pytestmark = every_backend


class Block(keras.Layer):
    def __init__(self, **options):
        super().__init__(**options)
        self.norm, self.dense = layers.LayerNormalization(), layers.Dense(2)

    def build(self, shape):
        self.norm.build(shape)
        self.dense.build(shape)

    def call(self, x):
        return x + self.dense(self.norm(x))


class Encoder(keras.Layer):
    """Holds its blocks itself, as KerasHub's vision transformers do."""

    def build(self, shape):
        self.parts = [Block(name=f"transformer_block_{i}") for i in (1, 2)]
        self.parts.append(layers.LayerNormalization())
        for part in self.parts:
            part.build(shape)

    def call(self, x):
        for part in self.parts:
            x = part(x)
        return x


def dense(name=None):
    return layers.Dense(2, name=name)


def chain(*parts):
    x = start = keras.Input((2,))
    for part in parts:
        x = part(x)
    return keras.Model(start, x)


def stage_of_each(model, weights):
    groups = zoo.layer_decay(model, 0.5)
    assert [g.lr_multiplier for g in groups] == [0.5**i for i in reversed(range(len(groups)))]
    stages = {id(variable): i for i, group in enumerate(groups) for variable in group.match}
    return [stages[id(weight)] for weight in weights]


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (lambda: [dense(), Block(), Block(), dense(), dense()], [0, 1, 1, 2, 2, 3, 3]),
        (lambda: [chain(dense(), Block(), Block(), dense()), dense()], [0, 1, 1, 2, 2, 3, 3]),
        (lambda: [dense(), Encoder(), dense()], [0, 1, 1, 2, 2, 3, 3]),
        (lambda: [dense(), layers.ReLU(), dense(), dense()], [0, 1, 2]),
        (
            lambda: map(dense, ["stem", "block1a_x", "block1a_y", "down", "block1b_x", "block10"]),
            [0, 1, 1, 2, 2, 3],
        ),
    ],
    ids=["by class", "in a backbone", "in a layer", "no blocks", "by name"],
)
def test_the_stages(parts, expected):
    model = chain(*parts())
    assert stage_of_each(model, model.weights[::2]) == expected


def test_a_tied_layer_belongs_where_it_is_first_used():
    tied = dense()
    model = chain(tied, Block(), Block(), tied, dense())
    assert stage_of_each(model, [tied.kernel, model.layers[-1].kernel]) == [0, 3]


def moves(stages):
    model = chain(dense("a"), dense("b"), layers.ReLU(), dense("c"))
    optimizer = zoo.SGD(1.0, groups=zoo.layer_decay(stages(model), 0.8))
    optimizer.build(model.weights)
    return model, optimizer, [np.ones(w.shape, "float32") for w in model.weights]


@pytest.mark.parametrize(
    ("stages", "expected"),
    [
        (lambda model: model, [0.64, 0.8, 1]),
        (lambda model: model.layers, [0.64, 0.8, 1]),
        (lambda model: [model.layers[1:3], model.layers[-1]], [0.8, 0.8, 1]),
    ],
)
def test_each_layer_moves_by_its_multiplier(stages, expected):
    model, optimizer, ones = moves(stages)
    optimizer.apply(ones)
    assert_allclose([-bias.numpy()[0] for bias in model.weights[1::2]], expected, 1e-6)


@tensorflow_only
def test_two_replicas(mirrored):
    with mirrored.scope():
        model, optimizer, ones = moves(lambda model: model)
    mirrored.run(lambda: optimizer.apply(ones))
    assert_allclose([-bias.numpy()[0] for bias in model.weights[1::2]], [1.28, 1.6, 2], 1e-6)


@pytest.mark.slow
def test_resnet_50_has_a_stem_sixteen_blocks_and_a_head():
    model = keras.applications.ResNet50(weights=None, input_shape=(32, 32, 3), classes=2)
    names = ["conv1_bn", "conv2_block1_0_conv", "conv2_block1_3_bn", "conv5_block3_1_bn"]
    weights = [model.get_layer(name).weights[0] for name in [*names, "predictions"]]
    assert stage_of_each(model, weights) == [0, 1, 1, 16, 17]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda: (chain(dense()), 1.5), "decay=1.5"),
        (lambda: ([],), "a list of layers"),
        (lambda: ([3],), "a layer"),
        (lambda: (keras.Sequential([dense()]),), "Build it first"),
        (lambda: (chain(*(dense() for _ in range(33))),), "no blocks among the 33 layers"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        zoo.layer_decay(*arguments())
