"""What ties a module to Keras 2."""

from tf_optzoo_migration import migrate_source


def test_a_name_given_to_the_base_class_by_position_needs_keras_2():
    text = (
        "import tensorflow as tf\nclass Net(tf.keras.Model):\n"
        "    def __init__(self):\n        super().__init__({}'net')\n"
    )
    assert "tf_keras" in migrate_source(text.format("")).packages
    assert "tf_keras" not in migrate_source(text.format("name=")).packages
