"""Spades for reinforcement learning: PettingZoo, vector and single-seat environments."""

import gymnasium
import pettingzoo

from spades_env.envs.aec import SpadesEnv, env
from spades_env.envs.single_seat import SingleSeatEnv
from spades_env.envs.vector_factory import sample_determinizations, vector_env
from spades_env.errors import IllegalActionError, SpadesError
from spades_env.observation import Layout
from spades_env.rules import PRESETS, Rules

raw_env = SpadesEnv

pettingzoo.register("aec", "spades-v0", env)
gymnasium.register(
    "Spades-v0",
    "spades_env.envs.single_seat:SingleSeatEnv",
    vector_entry_point="spades_env.envs.single_seat_vector:SingleSeatVectorEnv",
)

__all__ = [
    "PRESETS",
    "IllegalActionError",
    "Layout",
    "Rules",
    "SingleSeatEnv",
    "SpadesError",
    "env",
    "raw_env",
    "sample_determinizations",
    "vector_env",
]
