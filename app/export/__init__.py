"""Converts a checkpoint to an npm package."""
