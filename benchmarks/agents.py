"""Workloads: agents select actions in positions from the `normal` bot's games."""

from itertools import count, cycle

import numpy as np

from benchmarks.probe import Workload
from spades_agents.bots.playout import play_out
from spades_agents.registry import load_agent
from spades_env import Rules, vector_env
from spades_env.engine.dealing import create_games, start_game
from spades_env.engine.state import GameState
from spades_env.jit.decorators import jit
from spades_env.knowledge import knowledge_of

ACTIONS_PER_HAND = 4 + 52  # At a score of 0-0, where Blind Nil is not offered.


def sample_positions(hand_count: int) -> np.ndarray:
    """The shuffled information states of all turns in `hand_count` hands that `normal` plays."""
    envs, bot, batches = vector_env(hand_count), load_agent("builtin:normal"), []
    envs.reset(seed=1)
    for _ in range(ACTIONS_PER_HAND):
        batches.append(knowledge_of(envs.games))
        envs.step(bot.act(batches[-1], np.arange(hand_count)))
    return np.random.default_rng(1).permutation(np.concatenate(batches, dtype=batches[0].dtype))


def select_actions(agent_name: str, batch_size: int) -> Workload:
    knowledge, seeds = sample_positions(512), np.arange(batch_size)
    with load_agent(agent_name) as agent:
        for start in cycle(range(0, len(knowledge) - batch_size, batch_size)):
            yield len(agent.act(knowledge[start : start + batch_size], seeds))


def play_out_hands(hand_count: int) -> Workload:
    games = create_games(Rules().to_record(), np.arange(1))
    for seed in count(0, hand_count):
        _deal_and_play_out(games[0], seed, hand_count)
        yield ACTIONS_PER_HAND * hand_count


@jit
def _deal_and_play_out(game: GameState, first_seed: int, hand_count: int) -> None:
    for seed in range(first_seed, first_seed + hand_count):
        start_game(game, seed)
        play_out(game)
