"""`summary`."""

import re

import keras
import pytest

import tf_optzoo as zoo
from tests.support import weights
from tests.support.selection import every_backend

pytestmark = every_backend


def test_summary_reaches_through_wrappers_and_joins_like_variables():
    shapes = {
        "stem/kernel": (2, 2),
        "dense/kernel": (4, 3),
        "dense_1/kernel": (4, 3),
        "head/bias": (3,),
    }
    groups = [zoo.Group("stem", 0.0), zoo.Group("bias", 2.0, weight_decay=0.0)]
    optimizer, printed = zoo.LossScaleOptimizer(zoo.Lookahead(zoo.AdamW(groups=groups))), []
    optimizer.build(weights(shapes=shapes))
    optimizer.summary(printed.append)
    title, _, _, _, *rows, totals = printed[0].splitlines()
    assert title == "Optimizer: Lookahead around AdamW"
    assert [re.split(r"\s{2,}", row) for row in rows] == [
        ["stem/kernel", "(2, 2)", "frozen", "0"],
        ["dense/kernel and 1 more", "(4, 3)", "AdamW", "1", "0.004", str(2 * 12 * 3 * 4)],
        ["head/bias", "(3,)", "AdamW", "2", "0", str(3 * 3 * 4)],
    ]
    assert totals.startswith("Trained: 27 weights in 3 of 4 variables.")


@pytest.mark.parametrize("name", ["Muon", "SOAP"])
def test_summary_shows_which_variables_are_matrices(name):
    attention, optimizer, printed = keras.layers.MultiHeadAttention(2, 3), zoo.get(name), []
    attention.build((None, 5, 4), (None, 5, 4))
    optimizer.build(attention.trainable_variables)
    optimizer.summary(printed.append)
    assert re.search(rf"query/kernel +\(4, 2, 3\) +{name} +4 × 6 ", printed[0])
    assert re.search(r"query/bias +\(2, 3\) +AdamW +1 ", printed[0])
