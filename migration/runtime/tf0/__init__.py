"""What TensorFlow 0.12 did, and 1.x no longer does."""
