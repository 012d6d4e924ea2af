"""Which variables are matrices, and along which axes."""

import keras
import numpy as np
import pytest
from keras import layers

import tf_optzoo as zoo
from tests.golden.replay import make_variables
from tests.support import assert_close
from tf_optzoo._engine.classes.configurable import state_of

pytestmark = pytest.mark.filterwarnings("error:The input and output axes")


def moves(optimizer, gradients, path="dense/kernel"):
    (weight,) = make_variables([np.zeros(gradients.shape[1:], "float32")], "float32", [path])
    for gradient in gradients:
        optimizer.apply([gradient], [weight])
    return weight.numpy()


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape).astype("float32")


def matrices(variables, groups=()):
    """Each variable's numbers of matrices, inputs and outputs, or `None` if it takes AdamW."""
    optimizer = zoo.Muon(groups=groups)
    optimizer.build(variables)
    views = {v.path: state_of(optimizer).entry(v).settings.matrix for v in variables}
    return {path: view and view.stacked_shape for path, view in views.items()}


def eager(kind, **options):
    return kind(0.1, epsilon=1e-3, jit_compile=False, **options)


@pytest.mark.parametrize("kind", [zoo.Muon, zoo.NorMuon, zoo.SOAP])
@pytest.mark.parametrize(
    ("path", "shape"), [("query/kernel", (6, 2, 3)), ("attention_output/kernel", (2, 3, 6))]
)
def test_attention_takes_the_step_of_a_dense_layer(kind, path, shape):
    gradients = noise(3, 6, 6)
    attention = moves(eager(kind), gradients.reshape(3, *shape), path)
    assert_close(attention.reshape(6, 6), moves(eager(kind), gradients))


@pytest.mark.parametrize("kind", [zoo.NorMuon, pytest.param(zoo.SOAP, marks=pytest.mark.slow)])
def test_experts_and_gates_are_separate_matrices(kind):
    gradients = noise(3, 2, 4, 4)
    apart = [moves(eager(kind), gradients[:, i]) for i in range(2)]
    assert_close(moves(eager(kind), gradients, "experts/kernel"), np.stack(apart), 1e-4)
    gates = eager(kind, groups=[zoo.Group("kernel", matrix_parts=2)])
    fused = np.concatenate([gradients[:, 0], gradients[:, 1]], axis=-1)
    assert_close(moves(gates, fused), np.concatenate(apart, axis=-1), 1e-4)


@pytest.mark.parametrize(
    ("path", "shape", "expected"),
    [
        ("key/kernel", (8, 2, 3), (1, 8, 6)),
        ("query/kernel", (2, 8, 3), (1, 8, 6)),
        ("conv1d/kernel", (3, 4, 5), (1, 12, 5)),
        ("stem/kernel", (3, 3, 1, 5), (1, 9, 5)),
        ("conv2d_transpose/kernel", (2, 2, 5, 3), (1, 12, 5)),
        ("separable/pointwise_kernel", (1, 4, 5), (1, 4, 5)),
        ("patch_embedding/kernel", (2, 2, 3, 5), (1, 12, 5)),
        ("experts/expert_feedforward_gate_dense", (4, 8, 6), (4, 8, 6)),
        ("query/bias", (2, 3), None),
        ("norm/gamma", (2, 3), None),
        ("vit/class_token", (1, 1, 8), None),
        ("vit/pos_emb", (5, 8), None),
        ("tokens/reverse_embeddings", (8, 20), None),
        ("depthwise_conv2d/kernel", (3, 3, 4, 2), None),
        ("block/kernel", (3, 3, 4, 1), None),
        ("separable/depthwise_kernel", (3, 4, 2), None),
    ],
)
def test_the_default(path, shape, expected):
    variables = make_variables([np.zeros(shape)], "float32", [path])
    assert matrices(variables) == {path: expected}


def test_an_unknown_variable_gets_one_warning_and_other_optimizers_give_none():
    with pytest.warns(UserWarning, match="'mixer/kernel' .* not known") as caught:
        moves(eager(zoo.Muon), noise(2, 2, 3, 4), "mixer/kernel")
    assert sum("not known" in str(warning.message) for warning in caught) == 1
    moves(eager(zoo.Adam), noise(1, 2, 3, 4), "mixer/kernel")


@pytest.mark.parametrize("axes", [(0,), ((0,), (0,)), ((), (1,)), ((0.5,), (1,)), "01"])
def test_malformed_axes_are_refused(axes):
    with pytest.raises(ValueError, match="matrix_axes"):
        zoo.Group("kernel", matrix_axes=axes)


@pytest.mark.parametrize(
    "fields", [{"matrix_axes": (0, 2)}, {"matrix_axes": (1, -1)}, {"matrix_parts": 2}]
)
def test_axes_that_do_not_fit_name_the_variable(fields):
    with pytest.raises(ValueError, match="dense/kernel"):
        moves(zoo.Muon(groups=[zoo.Group("kernel", **fields)]), noise(1, 4, 3))


def test_matrix_groups_reads_the_layers_and_is_saved(tmp_path):
    inputs = keras.Input((5, 8))
    x = layers.EinsumDense("btd,edf->btef", (5, 2, 6), bias_axes="ef", name="a")(inputs)
    x = layers.EinsumDense("btef,efg->bteg", (5, 2, 4), name="b")(x)
    x = layers.Conv2D(6, 1, groups=2, name="c")(x)
    x = layers.DepthwiseConv2D(1, depth_multiplier=2, name="d")(x)
    x = layers.GRU(4, name="e")(layers.Reshape((5, 24))(x))
    x = layers.Dense(4, lora_rank=2, name="f")(x)
    model = keras.Model(inputs, layers.Softmax()(layers.Dense(3, name="g")(x)))
    groups = zoo.matrix_groups(model)
    found = {path: x for path, x in matrices(model.trainable_variables, groups).items() if x}
    assert found == {
        "a/kernel": (1, 8, 12),
        "b/kernel": (2, 6, 4),
        "c/kernel": (2, 2, 3),
        "e/gru_cell/kernel": (3, 24, 4),
        "e/gru_cell/recurrent_kernel": (3, 4, 4),
        "f/lora_kernel_a": (1, 4, 2),
        "f/lora_kernel_b": (1, 2, 4),
    }
    assert matrices(model.trainable_variables, zoo.matrix_groups(model, None))["g/kernel"]
    model.compile(zoo.Muon(groups=groups), "mse")
    model.optimizer.build(model.trainable_variables)
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    again = matrices(loaded.trainable_variables, loaded.optimizer.groups)
    assert [x for x in again.values() if x] == list(found.values())


def test_matrix_groups_needs_a_built_model():
    with pytest.raises(ValueError, match="has been built"):
        zoo.matrix_groups(keras.Sequential([layers.Dense(2)]))
