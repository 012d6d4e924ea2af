"""``optzoo-migrate port``: run the original, rewrite it by what it did, and verify the port."""
