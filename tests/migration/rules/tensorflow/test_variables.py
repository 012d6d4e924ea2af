"""The truth of a weight, and the least epsilon of fused batch normalization."""

import pytest
from tf_optzoo_migration import migrate_source

from ...running import assert_same, last_value, run_program

LAYER = """from keras.layers import Layer
class Shift(Layer):
    def build(self, shape):
        self.bias = {}
    def call(self, x):
        return x + self.bias if self.bias else x
"""


@pytest.mark.parametrize(("value", "is_weight"), [("self.add_weight('b')", True), ("0.0", False)])
def test_a_weight_is_true_whatever_it_holds(value, is_weight):
    ported = migrate_source(LAYER.format(value), source_version="1.15").text
    assert ("if self.bias is not None else" in ported) == is_weight


@pytest.mark.parametrize("epsilon", ["epsilon=1e-8", "None, None, 1e-8"])
def test_a_direct_call_of_fused_batch_norm_raises_a_small_epsilon(epsilon):
    program = f"""import tensorflow as tf
x = tf.constant([[[[-0.001]]], [[[0.001]]]])
y = tf.nn.fused_batch_norm(x, [1.0], [0.0], {epsilon})[0]
print(tf.Session().run(y).ravel()[1])
"""
    ported = migrate_source(program, source_version="1.15").text
    assert_same(last_value(run_program(ported)), 0.001 / (0.001**2 + 1.001e-5) ** 0.5)
