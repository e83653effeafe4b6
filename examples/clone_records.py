"""Clone the players of recorded games, and measure the clone's agreement on other games.

python examples/clone_records.py [--config CONFIG] [--player AGENT] [--games N]

Here a bot's games stand in for the logs of a game's users.
"""

import argparse

import numpy as np

from spades_agents.dataset import read_decisions
from spades_agents.evaluation import play_match
from spades_agents.registry import load_agent
from spades_train import load_config, train

parser = argparse.ArgumentParser()
parser.add_argument("--config", default="clone")
parser.add_argument("--player", default="easy")
parser.add_argument("--games", type=int, default=1360)  # About 20,000 hands of `easy`.
arguments = parser.parse_args()
config = load_config(arguments.config, {"imitation.records": "train.jsonl", "imitation.only": True})

player, rules = arguments.player, config.rules
match = play_match(player, player, rules=rules, games=arguments.games, seed=1, record="train.jsonl")
play_match(player, player, rules=rules, games=arguments.games // 4, seed=2, record="test.jsonl")
print(f"Recorded {match.to_json()['hands']:,} hands of {player}")

result = train(config, "runs/clone")

decisions = read_decisions("test.jsonl", include_forced=False)
with load_agent(str(result.checkpoint_path)) as clone:
    actions = clone.act(decisions.info_states, np.zeros(len(decisions), np.int64))
is_bid = (decisions.actions >= 52) & (decisions.actions <= 65)  # Nil, and 1 to 13.
agreement = (actions == decisions.actions)[is_bid].mean()
print(f"The clone matches {agreement:.1%} of {is_bid.sum():,} bids in other hands")
