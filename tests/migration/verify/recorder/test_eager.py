"""Recording eager code."""

import pytest
from tf_optzoo_migration.verify.comparison import compare

from ..recording import record_each

EAGER = """
import tensorflow as tf
w = tf.Variable([{}, 2.0], name="w")
mean = tf.Variable([0.0, 0.0], trainable=False, name="moving_mean")
for _ in range(4):
    with tf.GradientTape() as tape:
        mean.assign(w)
        loss = tf.reduce_sum(w * w)
    w.assign_sub({} * tape.gradient(loss, w))
"""


@pytest.mark.slow
def test_eager_code_is_given_the_originals_weights_and_keeps_its_own_steps(tmp_path):
    cases = [("old", 1.0, 0.1), ("moved", 5.0, 0.1), ("faster", 1.0, 0.2)]
    old, moved, faster = record_each(tmp_path, {name: EAGER.format(*case) for name, *case in cases})
    assert compare(old, moved, 1e-3).lines[0] == "Different in the starting weights:"
    assert moved["updates"][0]["losses"][0]["value"] == old["updates"][0]["losses"][0]["value"]
    assert "w after the update" in compare(old, faster, 1e-3).lines[1]
    assert faster["updates"][2]["after"][1]["value"][0] == old["updates"][2]["after"][1]["value"][0]
    assert faster["updates"][1]["losses"][0]["value"] == old["updates"][1]["losses"][0]["value"]
