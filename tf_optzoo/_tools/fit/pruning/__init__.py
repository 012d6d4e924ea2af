"""What `MagnitudePruning` adds to a training step."""
