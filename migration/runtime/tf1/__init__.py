"""What TensorFlow 1.x had, and ``compat.v1`` lacks."""
