"""The time and peak memory of an update, beside other libraries'."""
