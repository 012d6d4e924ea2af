"""One run of `recipe` against a tuned AdamW, and the search for its constants."""
