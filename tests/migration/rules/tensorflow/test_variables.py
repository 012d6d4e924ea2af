"""The truth of a weight."""

import pytest
from tf_optzoo_migration import migrate_source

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
