"""What the engine needs of JAX."""
