"""`tf_optzoo.get`."""

import keras
import pytest

import tf_optzoo as zoo
from tests.support.selection import every_backend

pytestmark = every_backend

SCHEDULE = keras.optimizers.schedules.ExponentialDecay(0.05, 4, 0.5)


def test_get():
    assert type(zoo.get("sOaP")) is zoo.SOAP
    assert type(zoo.get("schedule_free_adamw")) is zoo.ScheduleFreeAdamW
    for original in (keras.optimizers.AdamW(SCHEDULE, 0.3), zoo.AdamW(SCHEDULE, 0.3)):
        optimizer = zoo.get(keras.optimizers.serialize(original))
        assert (type(optimizer), optimizer.weight_decay) == (zoo.AdamW, 0.3)
        assert zoo.get(original) is original
    with pytest.raises(ValueError, match=r"'sop'.*'SOAP'"):
        zoo.get("sop")
