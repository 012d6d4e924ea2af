"""Minimizing a function outside `fit`."""
