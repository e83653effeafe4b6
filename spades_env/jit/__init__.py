"""The Numba layer: decorators, intrinsics and the disk cache."""
