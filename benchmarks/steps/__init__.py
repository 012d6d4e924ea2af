"""The steps and seconds that reach a tuned AdamW's loss."""
