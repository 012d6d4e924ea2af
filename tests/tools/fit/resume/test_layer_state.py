import keras
import pytest
from numpy.testing import assert_array_equal

from tests.support.selection import BACKEND, every_backend
from tests.tools.fit.resume.small_runs import X, line, quick_on_pytorch, run

pytestmark = every_backend

layers = keras.layers


def assert_restored(make, folder):
    first, second = make(0), make(1)
    assert (run(first, folder), run(second, folder)) == ([0], [])
    assert_array_equal(*(keras.ops.convert_to_numpy(x(X, training=False)) for x in (first, second)))


@pytest.mark.skipif(
    BACKEND != "tensorflow" and keras.version() < "3.16", reason="the layer imports TensorFlow"
)
@quick_on_pytorch
def test_normalization_computes_with_the_restored_statistics(tmp_path):
    def make(start):
        model = line(norm := layers.Normalization(), layers.Dense(1))
        norm.adapt_mean.assign(X[start])
        norm.finalize_state()
        return model

    assert_restored(make, tmp_path)


class Shift(layers.Layer):
    offset = 0.0

    def call(self, x):
        return x + self.offset

    def save_own_variables(self, store):
        store["offset"], store["unit"] = self.offset, "metre"

    def load_own_variables(self, store):
        self.offset = float(store["offset"])


@quick_on_pytorch
def test_what_a_layer_saves_itself_is_kept_or_refused(tmp_path):
    def make(offset):
        model = line(Shift(), layers.Dense(1))
        model.layers[0].offset = offset
        return model

    assert_restored(make, tmp_path)
    unsaved = type("Unsaved", (Shift,), {"save_own_variables": lambda _, x: x.update(a=object())})
    with pytest.raises(ValueError, match="cannot back up the entry 'a'"):
        run(line(unsaved(), layers.Dense(1)), tmp_path / "other")


@pytest.mark.backends("torch")
def test_a_pytorch_module_s_buffers_are_kept_and_its_other_state_is_refused(tmp_path):
    from torch import nn

    class Extra(nn.Linear):
        def get_extra_state(self):
            return {}

    def make(_):
        return line(layers.TorchModuleWrapper(nn.Sequential(nn.BatchNorm1d(2), nn.Linear(2, 1))))

    assert_restored(make, tmp_path)
    with pytest.raises(ValueError, match="`get_extra_state`"):
        run(line(layers.TorchModuleWrapper(Extra(2, 1))), tmp_path / "other")
