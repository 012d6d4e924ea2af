"""What the other libraries removed."""
