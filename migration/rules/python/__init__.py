"""Rules for Python 2, and for what later releases of Python 3 dropped."""
