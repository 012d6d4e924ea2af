"""``optzoo-migrate verify``: record a program and its port, and compare their first updates."""
