"""Rules for the other libraries that old training scripts use."""
