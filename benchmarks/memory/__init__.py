"""What low-precision optimizer state saves, and what it costs."""
