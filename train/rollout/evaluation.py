"""The live win rate: whole games of the current policy, separate from the training games."""

import numpy as np

from spades_agents.arena.game_loop import DEFAULT_MAX_HANDS, Seeds, play_hands
from spades_agents.bots import BOTS
from spades_agents.neural.network import Network
from spades_agents.neural.torch_agent import NetworkAgent
from spades_env.engine.dealing import create_games
from spades_env.engine.state import NO_SIDE
from spades_train.state import Metrics

GAME_COUNTS = {"normal": 200, "easy": 50}


def evaluate_policy(policy: Network, seed: int, rank: int = 0, world_size: int = 1) -> Metrics:
    """Play this rank's share of `GAME_COUNTS`, with the greedy policy on side 0.

    Every game is played to its end with fixed weights. Counting only the games that have ended so
    far would favour short ones.

    Returns:
        `(win_count, game_count)` for each `win_rate/OPPONENT`.
    """
    rules, agents = policy.rules, [*(BOTS[name]() for name in GAME_COUNTS), NetworkAgent(policy)]
    all_opponents = np.repeat(np.arange(len(GAME_COUNTS), dtype=np.int8), [*GAME_COUNTS.values()])
    indices = np.arange(len(all_opponents))[rank::world_size]
    opponents, seeds = all_opponents[indices], Seeds.derive(seed, indices)
    seating = np.repeat(opponents[:, None], rules.players, axis=1)
    seating[:, :: rules.sides] = len(GAME_COUNTS)
    games = create_games(rules.to_record(), seeds.deals)
    for _ in play_hands(games, agents, seating, seeds.choices, DEFAULT_MAX_HANDS):
        pass
    # As in `spades eval`, a truncated game counts as an even share of a win.
    wins = (games["winner"] == 0) + (games["winner"] == NO_SIDE) / rules.sides
    return {
        f"win_rate/{name}": (float(wins[opponents == index].sum()), int((opponents == index).sum()))
        for index, name in enumerate(GAME_COUNTS)
    }
