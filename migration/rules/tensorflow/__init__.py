"""Rules for TensorFlow 0.x and 1.x."""
