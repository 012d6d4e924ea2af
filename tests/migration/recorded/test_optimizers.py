"""The table in docs/migration-optimizers.md, against the real 1.15.5."""

import json
import re

import keras
import pytest
import tensorflow as tf
from tf_optzoo_migration.catalog import api

import tf_optzoo.addons as tfa

from ..running import LEGACY, ROOT, assert_same

PAGE = (ROOT / "docs" / "migration-optimizers.md").read_text(encoding="utf-8")
ROWS = re.findall(r"^\| `(tf\.[^`]+\))` \| `([^`]+)` \|", PAGE, re.MULTILINE)
RECORDED = json.loads((LEGACY / "optimizers" / "1.15.5.json").read_text())


@pytest.mark.parametrize(("old", "new"), ROWS)
def test_construction_gives_the_old_numbers(old, new):
    names = {"optimizers": keras.optimizers, "tfa": tfa}
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], names)
    optimizer, weights = eval(new, names), keras.Variable([1.5, -2.0, 0.5])
    for _ in range(8):
        optimizer.apply([2 * tf.constant([1.0, 0.3, 1e-6]) * weights], [weights])
    assert_same(weights.numpy(), RECORDED[old])


def test_every_old_optimizer_is_on_the_page():
    pattern = re.compile(r"tf\.(?:train|contrib\.opt)\.(\w+Optimizer\w*)")
    classes = {match[1] for name in api.table("api")["1.15"] if (match := pattern.fullmatch(name))}
    assert len(classes) > 25
    assert [name for name in classes if not re.search(rf"\b{name}\b", PAGE)] == []
