"""Keras 2 optimizers on Keras 3."""

import pytest
from tf_optzoo_migration import migrate_source

from ...porting import port_twice
from ...running import assert_same, last_value, run_programs


def test_the_first_argument_of_addons_adamw_is_its_weight_decay():
    old = "import tensorflow_addons as tfa\ntfa.optimizers.AdamW(0.5, learning_rate=a, decay=b)\n"
    assert "AdamW(0.5, learning_rate=keras.optimizers.schedules.InverseTimeDecay(a," in port_twice(
        old
    )
    unnamed = migrate_source(old.replace(" learning_rate=a,", ""))
    assert "AdamW(0.5, decay=b)" in unnamed.text
    assert ("manual", "keras-decay") in {(f.level, f.code) for f in unnamed.findings}


@pytest.mark.slow
def test_keras_2_optimizers_keep_their_numbers():
    program = """
import json
import tensorflow as tf
from tensorflow.keras.optimizers.legacy import SGD
out = []
for optimizer in (
    SGD(0.1, decay=0.5, momentum=0.9),
    SGD(decay=0.5),
    tf.keras.optimizers.legacy.Adam(lr=0.1, decay=0.3, epsilon=None),
    tf.keras.optimizers.legacy.RMSprop(lr=0.1, decay=0.0),
):
    w = tf.Variable([1.5, -2.0])
    for _ in range(6):
        optimizer.apply_gradients([(2 * w, w)])
    out.append(w.numpy().tolist())
print(json.dumps(out))
"""
    ported = migrate_source(program).text
    assert "legacy" not in ported
    outputs = run_programs({"old": f"# TF_USE_LEGACY_KERAS{program}", "new": ported})
    assert_same(last_value(outputs["new"]), last_value(outputs["old"]))
