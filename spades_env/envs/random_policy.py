"""The uniformly random policy, over information states and over games."""

import numpy as np
from numba import prange

from spades_env.engine.legality import sample_legal_action
from spades_env.engine.prng import derive_seed
from spades_env.engine.state import Games, Phase
from spades_env.jit.decorators import jit
from spades_env.jit.kernel import Int64Vector, kernel


def select_random_actions(info_states: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Return a legal action for each information state, whose seat must be on turn."""
    actions = np.zeros(len(info_states), np.int64)
    seeds = np.broadcast_to(seeds, actions.shape).astype(np.int64)
    write_random_actions(info_states, seeds, actions)
    return actions


@jit
def write_random_actions(info_states: np.ndarray, seeds: np.ndarray, actions: np.ndarray) -> None:
    for row in range(len(info_states)):
        info_state = info_states[row]
        actions[row] = sample_legal_action(info_state.table, info_state.hand, seeds[row])


@kernel
def write_random_game_actions(games: Games, seed: int, actions: Int64Vector) -> None:
    """Write a legal action for each game whose hand is not over."""
    for row in prange(len(games)):
        table = games[row].table
        if table.phase < Phase.HAND_OVER:
            hand = games[row].hands[table.turn]
            actions[row] = sample_legal_action(table, hand, derive_seed(seed, row))
