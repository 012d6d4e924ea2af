"""Standalone Keras, early ``tf.keras`` and TensorFlow Addons."""
