"""A run around the trainer: its workers, its time, its directory and its log."""
