"""`NUMBA_DISABLE_JIT=1` gives the same results as compiled code. As a script, this prints them."""

import hashlib
import json
import os
import subprocess
import sys

import numpy as np
import pytest

import spades_env
from spades_agents.bots import BOTS
from spades_agents.evaluation import play_match
from spades_env.engine.dealing import create_games
from spades_env.engine.prng import derive_seed
from spades_env.engine.state import Phase
from spades_env.engine.transitions import apply_action
from spades_env.knowledge import knowledge_of
from spades_env.rules import Rules
from spades_env.view import build_views
from spades_env.view_reader import read_view

RULE_SETTINGS = [
    {"jokers": True, "deuce_high": True, "blind_nil": "always", "blind_nil_pass": True},
    {"preset": "two_player"},
    {"preset": "cutthroat"},
    {"preset": "six_player"},
]


def hash_vector_env(settings):
    env, rng = spades_env.vector_env(2, **settings), np.random.default_rng(0)
    observations, _ = env.reset(seed=0)
    digest = hashlib.sha256()
    for _ in range(100):
        masks = observations["action_mask"]
        observations, rewards, *_ = env.step((rng.random(masks.shape) * masks).argmax(axis=1))
        digest.update(observations["observation"].tobytes() + rewards.tobytes())
    return digest.hexdigest()


def play_hand(leader_name, other_name, settings):
    """Play one hand with each view passed through `read_view`. Return the game's bytes.

    Bot `leader_name` plays the opening leader's seat, and `other_name` the other seats.
    """
    leader_bot, other_bot = BOTS[leader_name](), BOTS[other_name]()
    games = create_games(Rules.parse(settings).to_record(), np.array([2**62]))
    leader = games[0]["table"]["turn"]
    while games[0]["table"]["phase"] < Phase.HAND_OVER:
        info_states = read_view(build_views(knowledge_of(games))[0])
        bot = leader_bot if info_states["seat"] == leader else other_bot
        apply_action(games[0], int(bot.act(info_states, np.array([7]))[0]))
    return games.tobytes().hex()


def compute_results():
    match = play_match("normal", "easy", games=2, rules=Rules(target=100), workers=1)
    return {
        "prng": [derive_seed(2**63 - 1, -3), derive_seed(-1, 0)],
        "envs": [hash_vector_env(settings) for settings in RULE_SETTINGS],
        "bots": [
            play_hand(name, name, rules) for name in ("easy", "normal") for rules in RULE_SETTINGS
        ],
        # One bid search and one card search: each takes seconds when interpreted.
        "search": play_hand("hard", "normal", {"hand_size": 2}),
        "match": [match.win_rate, match.points_per_hand],
    }


@pytest.mark.slow
def test_disabled_jit_gives_same_results():
    command = [sys.executable, "-W", "error::RuntimeWarning", __file__]
    output = subprocess.check_output(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert json.loads(output) == compute_results()


if __name__ == "__main__":
    print(json.dumps(compute_results()))
