"""Refuses the Gymnasium wrappers that need one reward for each game."""

import inspect

from gymnasium.vector import VectorActionWrapper, VectorEnv, VectorObservationWrapper
from gymnasium.wrappers.vector import DictInfoToList, NormalizeReward, RecordEpisodeStatistics

from spades_env.errors import SpadesError

SINGLE_SEAT_HINT = (
    "Use the single-seat vector environment: "
    'gymnasium.make_vec("spades_agents.single_seat:SpadesWithAgents-v0", num_envs)'
)
_UNSUPPORTED_WRAPPERS = (NormalizeReward, RecordEpisodeStatistics)
_REWARD_PRESERVING_WRAPPERS = (VectorObservationWrapper, VectorActionWrapper, DictInfoToList)


def validate_calling_wrappers(envs: VectorEnv) -> None:
    """Raise a `SpadesError` if the call to `envs` comes through an unsupported wrapper.

    Gymnasium does not tell an environment what wraps it, so this reads the call stack. It stops at
    any other wrapper, which may reduce the rewards to one for each game.
    """
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        caller = frame.f_locals.get("self")
        if isinstance(caller, _UNSUPPORTED_WRAPPERS) and caller.unwrapped is envs:
            raise SpadesError(
                f"{type(caller).__name__} needs one reward for each game, "
                f"but vector_env has one for each seat. {SINGLE_SEAT_HINT}"
            )
        if caller is not envs and not isinstance(caller, _REWARD_PRESERVING_WRAPPERS):
            return
