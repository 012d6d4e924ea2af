"""What every optimizer shares. Private: the top-level package exports what may be used."""
