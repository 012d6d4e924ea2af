"""The migration tool's speed, and how public repositories train after it has ported them."""
