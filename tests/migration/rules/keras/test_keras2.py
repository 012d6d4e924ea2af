"""Old spellings of Keras 1 and standalone Keras 2."""

import pytest
from tf_optzoo_migration import migrate_source


@pytest.mark.parametrize("shape", ["shape=(3,)", "(3,)"])
def test_the_shape_of_the_batch_wins(shape):
    text = f"from keras.layers import Input\nInput({shape}, batch_shape=(2, 4))\n"
    assert migrate_source(text, source_version="1.15").text.endswith("(batch_shape=(2, 4))\n")


@pytest.mark.parametrize("layer", ["GRU", "GRUCell", "LSTM"])
def test_the_recurrent_layers_of_tf_keras_keep_the_defaults_of_1_x(layer):
    text = f"from tensorflow.keras.layers import {layer}\n{layer}(4)\n"
    old, new = (migrate_source(text, source_version=version).text for version in ("1.15", "2"))
    assert "hard_sigmoid" in old and ("reset_after=False" in old) == ("GRU" in layer)
    assert new == text


@pytest.mark.parametrize("keras", ["keras", "tensorflow.keras"])
def test_undated_keras_is_a_guess_only_where_a_default_has_changed(keras):
    def guesses(layer, **options):
        text = f"from {keras} import layers\nlayers.{layer}(4)\n"
        return [each.code for each in migrate_source(text, **options).findings if each.is_guess]

    assert guesses("LSTM") == ["keras-defaults"]
    assert guesses("Dense") == guesses("LSTM", keras="3") == []
