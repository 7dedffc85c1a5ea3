"""The experiments of the two papers. Each module has a `run` that yields its findings on each input."""
