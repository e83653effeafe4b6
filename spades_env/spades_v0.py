"""The environment under PettingZoo's versioned name: `from spades_env import spades_v0`."""

from spades_env import env, raw_env

__all__ = ["env", "raw_env"]
