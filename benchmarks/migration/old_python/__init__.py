"""Scripts that the old environments run by their path, so Python 2.7 must parse them."""
