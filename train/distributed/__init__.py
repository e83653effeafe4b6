"""Data-parallel training: each worker's device, the collectives between workers, their launch."""
