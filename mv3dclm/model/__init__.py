"""The trained values and their file."""
