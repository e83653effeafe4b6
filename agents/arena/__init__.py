"""Games between `Agent` objects in one process, and their statistics."""
