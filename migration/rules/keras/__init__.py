"""Rules for Keras 1 and 2, and for TensorFlow Addons."""
