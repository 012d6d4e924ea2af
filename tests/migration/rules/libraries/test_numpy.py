"""Ragged arrays."""

from tf_optzoo_migration import migrate_source


def test_a_sample_of_transitions_becomes_an_array_of_objects():
    text = (
        "import random, numpy as np\nrows = random.sample([(np.ones(2), 1.0)] * 3, 2)\n"
        "shape = np.array(rows).shape\n"
    )
    names = {}
    exec(migrate_source(text, source_version="1.15").text, names)
    assert names["shape"] == (2, 2)
