"""The tools. Private: the top-level package exports what may be used."""
