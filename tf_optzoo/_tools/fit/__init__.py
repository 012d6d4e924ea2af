"""Tools that take part in `fit`."""
