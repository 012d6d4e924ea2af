"""Each case where Keras' built-ins go wrong gives the right value here."""

import pytest

import tf_optzoo
from benchmarks.keras_faults import FAULTS
from tests.support import ROOT


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.run.__name__)
def test_right_value(fault, mirrored):
    result = fault.observe(tf_optzoo, mirrored)
    assert result == (
        fault.right if isinstance(fault.right, str) else pytest.approx(fault.right, fault.tolerance)
    )


def test_the_manual_lists_every_case():
    page = (ROOT / "docs" / "from-keras.md").read_text("utf-8")
    assert [fault.run.__name__ for fault in FAULTS if fault.run.__doc__ not in page] == []
