"""Old spellings of Keras 1 and standalone Keras 2."""

import pytest
from tf_optzoo_migration import migrate_source


@pytest.mark.parametrize("shape", ["shape=(3,)", "(3,)"])
def test_the_shape_of_the_batch_wins(shape):
    text = f"from keras.layers import Input\nInput({shape}, batch_shape=(2, 4))\n"
    assert migrate_source(text, source_version="1.15").text.endswith("(batch_shape=(2, 4))\n")
