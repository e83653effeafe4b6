"""Train with a Python agent as a partner, and with an earlier model as an opponent.

python examples/train_against_agents.py [--config CONFIG] [--hands N] [--games N]
"""

import argparse
from pathlib import Path

from spades_agents.evaluation import ViewAgent, play_match
from spades_train import load_config, train


def choose_action(view):
    """A poor partner, which bids 1 and plays its first legal card."""
    return 1 if 1 in view["legal"] else view["legal"][0]


partner = ViewAgent(choose_action)

# Each worker imports this file to get `partner`, so the rest must not run on import.
if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--config", default="quick")
    parser.add_argument("--hands", type=int, default=30_000)
    parser.add_argument("--games", type=int, default=1000)
    arguments = parser.parse_args()
    config = load_config(arguments.config, {"budget.hands": arguments.hands})
    first = str(train(config, "runs/league/first").checkpoint_path)

    partner_name = f"py:{Path(__file__).stem}:partner"
    overrides = {
        "start_from": first,
        "games.partners": {partner_name: 3, "self": 1},
        "games.opponents": {first: 3, "normal": 1},  # `champion` or "cmd:..." would do too.
    }
    second = str(train(load_config(config, overrides), "runs/league/second").checkpoint_path)

    for name in (first, second):
        match = play_match(name, first, partner=partner, rules=config.rules, games=arguments.games)
        print(f"{name} beside the poor partner: {match.points_per_hand:+.1f} points a hand")
