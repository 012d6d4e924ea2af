"""Ports of ../legacy against what the real old libraries gave. These also test runtime/."""
