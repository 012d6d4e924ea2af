"""``optzoo-migrate verify``: record a program and its port, and compare the two runs."""
