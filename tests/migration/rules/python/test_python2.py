"""Which divisions may have been Python 2's."""

import pytest
from tf_optzoo_migration import migrate_source

from ...porting import IMPORT


def test_divisions_of_what_is_plainly_no_integer_are_not_reported():
    text = f"{IMPORT}a = total_loss / steps + int(len(b) / 2) + c / d + tf.tanh(e) / count\n"
    assert migrate_source(text, source_version="1.15").findings == ()


@pytest.mark.parametrize(
    ("use", "is_floored"),
    [
        ("tf.reshape(places - count / 2, [-1, 1])", False),
        ("np.tile(places - count / 2, 3)", False),
        ("tf.pad([[places, count / 2]], margins)", False),
        ("tf.reshape(places, [-1, count / 2])", True),
        ("places.reshape(count / 2, 2)", True),
        ("np.zeros(count / 2)", True),
    ],
)
def test_only_a_size_is_floored_and_not_the_data_beside_it(use, is_floored):
    text = f"{IMPORT}import numpy as np\ndef f(places, count):\n    return {use}\n"
    assert ("//" in migrate_source(text, source_version="1.15").text) == is_floored
