"""Benchmarks by subject. docs/results.md has their commands and their figures."""
