"""Recording an update's ops once, and replaying them on many weights at a time."""
