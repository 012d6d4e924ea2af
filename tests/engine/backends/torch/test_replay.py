"""How PyTorch runs an update: its operations and its memory."""

import functools
import weakref

import keras
import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import tf_optzoo as zoo
from tests.support import assert_close, embedding_model, everything, fit, train, values, weights
from tests.support.table import QUICK, TABLE, rows

pytestmark = pytest.mark.backends("torch")

TAPED = 5  # The number of an update that is repeated from the tape.


class Watch(TorchDispatchMode):
    """Lists the ops that are no views, and finds the most bytes that their results hold at once."""

    def __init__(self):
        super().__init__()
        self.names, self.peak, self._alive = [], 0, weakref.WeakSet()

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        result = op(*args, **(kwargs or {}))
        if not op.is_view or "lift_fresh" in str(op):
            self.names.append(str(op))
        if not (op.is_view or op._schema.is_mutable):
            made = filter(torch.is_tensor, keras.tree.flatten(result))
            self._alive.update(x.untyped_storage() for x in made)
            self.peak = max(self.peak, sum(storage.nbytes() for storage in self._alive))
        return result


def watched(optimizer, shapes, updates=TAPED):
    gradients = [torch.ones(shape) for shape in shapes]
    variables = [keras.Variable(gradient.clone()) for gradient in gradients]
    optimizer.build(variables)
    watches = [Watch() for _ in range(updates)]
    for watch in watches:
        with torch.no_grad(), watch:
            optimizer.apply(gradients, variables)
    return watches


SMALL = [(2, 2 + i % 7)[i % 2 :] for i in range(160)]


@pytest.mark.parametrize(("options", "most"), [({}, 48), ({"global_clipnorm": 1.0}, 60)])
def test_an_update_of_many_weights_has_few_operations(options, most):
    for watch in watched(zoo.AdamW(**options), SMALL)[1:]:
        assert len(watch.names) <= most


@pytest.mark.parametrize(
    "options", [{"global_clipnorm": 1.0}, {"clipnorm": 1.0, "skip_nonfinite": True}]
)
def test_an_update_does_not_wait_for_the_device(options):
    for watch in watched(zoo.AdamW(**options), SMALL[:40])[1:]:
        assert not [name for name in watch.names if "_scalar_dense" in name]


@pytest.mark.parametrize(("state_dtype", "most"), [("float32", 8), ("int8", 16)])
def test_temporaries_are_those_of_a_few_weights(state_dtype, most, monkeypatch):
    monkeypatch.setattr("tf_optzoo._engine.backends.torch.backend._LARGEST_BATCH_ON_CPU", 1 << 16)
    optimizer = zoo.AdamW(state_dtype=state_dtype, global_clipnorm=1.0)
    for watch in watched(optimizer, [(256, 256)] * 24):
        assert 0 < watch.peak <= most * 256 * 256 * 4


@pytest.mark.parametrize("size", [1e-30, 1e30])
def test_the_global_norm_neither_overflows_nor_underflows(size):
    variables = [keras.Variable([0.0]), keras.Variable([0.0])]
    optimizer = zoo.SGD(1.0, global_clipnorm=size)
    optimizer.apply([torch.tensor([30 * size]), torch.tensor([40 * size])], variables)
    assert_close(values(variables) / size, [-0.6, -0.8])


def test_a_gradient_may_be_a_weight_or_another_gradient():
    def run(gradients_of):
        variables = [keras.Variable(np.arange(i, i + 3, dtype="float32")) for i in range(3)]
        optimizer = zoo.AdamW(0.1, weight_decay=1.0)
        for step in range(TAPED + 2):
            first, second, _ = (variable.value for variable in variables)
            optimizer.apply(
                gradients_of([second, first, first * step if step > 3 else first]), variables
            )
        return values([*variables, *optimizer.variables])

    assert_close(run(list), run(lambda gradients: [g.clone() for g in gradients]), 0)


@pytest.mark.filterwarnings("ignore:The input and output axes")
@rows(quick=["AdamW", "LAMB", "Adafactor", "NorMuon", "Lookahead"], always=())
def test_a_replay_equals_plain_ops_whatever_the_gradients_strides(make):
    shapes = [(), (1,), (5,), (6, 4), (6, 4), (4, 6), (2, 3, 4)]

    def run(jit_compile):
        draw = torch.Generator().manual_seed(0)
        variables = [
            keras.Variable(torch.randn(shape, generator=draw), name="head") for shape in shapes
        ]
        optimizer = make(jit_compile=jit_compile, global_clipnorm=1.0)
        for step in range(TAPED + 2):
            gradients = [torch.randn(shape, generator=draw) for shape in shapes]
            for i in (3, 6) if 0 < step <= TAPED else ():
                gradients[i] = gradients[i].mT.contiguous().mT
            optimizer.apply(gradients, variables)
        return values(variables)

    assert_close(run(True), run(False), 2e-5)


def fitted(make, count=8, size=8):
    model = embedding_model()
    model.compile(make(), "mse")
    fit(model, count, size=size)
    return model


@pytest.mark.filterwarnings("ignore:Gradients do not exist")
@pytest.mark.parametrize("name", [*QUICK, "LAMB", "Prodigy", "NorMuon"])
def test_a_long_run_follows_new_settings_and_missing_gradients(name):
    def run(jit_compile):
        options = everything() | {"groups": [], "weight_decay": 0.1, "jit_compile": jit_compile}
        variables, optimizer = weights(), TABLE[name](**options)
        train(optimizer, variables, range(6))
        optimizer.learning_rate, optimizer.weight_decay = 0.5 * float(optimizer.learning_rate), 0.3
        train(optimizer, variables, range(6, 8))
        optimizer.reset()
        train(None, variables, range(8, 14), lambda g: optimizer.apply([None, *g[1:]], variables))
        return train(optimizer, variables, range(14, 20))

    assert_close(run(True), run(False))


def test_the_update_does_not_break_a_compiled_step_into_many_graphs(monkeypatch):
    graphs = []
    keep = functools.partial(torch.compile, backend=lambda g, _: graphs.append(g) or g.forward)
    monkeypatch.setattr(torch, "compile", keep)
    model = embedding_model()
    model.compile(zoo.AdamW(0.01), "mse", jit_compile=True)
    fit(model, 3)
    assert 1 <= len(graphs) <= 5
    assert_close(values(model.weights), values(fitted(lambda: zoo.AdamW(0.01), 3).weights))
