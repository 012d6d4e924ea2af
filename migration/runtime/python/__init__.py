"""Python 2, the standard library, and the names that objects report."""
