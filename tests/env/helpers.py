"""Helpers that create and play games."""

import random

import numpy as np
import pytest
from hypothesis import strategies as st

import spades_env
from tests.env.reference import FULL_HANDS, NAMED_GAMES, RANKS, build_rules, is_valid

# The documented numbering, written out so that a change to the engine's fails a test.
ACTIONS = [rank + suit for suit in "CDHS" for rank in RANKS]
ACTIONS += ["nil", *range(1, 14), "blind_nil", "look", "LJ", "BJ", "keep", "discard"]
ACTIONS += [14, 15, 16, 17]

SCORING = {
    **{"nil_points": 55, "blind_nil_points": 125, "blind_nil_deficit": 1000, "bag_limit": 20},
    **{"bag_penalty_points": 30, "losing_score": -345},
    **{"failed_nil_tricks": "ignored", "spade_lead": "any"},
}
GAMES = {name: {"preset": name} for name in NAMED_GAMES} | {
    "high_spades": {"jokers": True, "deuce_high": True},
    "passing": {"blind_nil": "always", "blind_nil_pass": True, "min_team_bid": 2},
    "scoring": SCORING,
}
for_each_game = pytest.mark.parametrize("rule_settings", GAMES.values(), ids=GAMES)


@st.composite
def arbitrary_settings(draw):
    """Generate rule settings in any combination, valid or not."""
    players = draw(st.sampled_from([4, 4, 2, 3, 6]))
    full_size = FULL_HANDS[players]
    settings = {
        "players": players,
        "hand_size": draw(st.sampled_from([full_size, full_size, 1, 2, 3, 5, 10])),
        "target": draw(st.sampled_from([1, 60, 250, 300, 500])),
        "nil": draw(st.sampled_from([True, True, True, False])),
        "blind_nil": draw(st.sampled_from(["off", "behind", "always"])),
        "min_team_bid": draw(st.sampled_from([0, 0, 1, 4])),
        "nil_points": draw(st.sampled_from([100, 100, 10, 55, 500])),
        "blind_nil_points": draw(st.sampled_from([200, 200, 10, 500])),
        "blind_nil_deficit": draw(st.sampled_from([100, 100, 1, 1000])),
        "bag_limit": draw(st.sampled_from([10, 1, 3, 20])),
        "bag_penalty_points": draw(st.sampled_from([100, 1, 500])),
        "losing_score": draw(st.sampled_from([-200, -1, -1000, "off"])),
        "failed_nil_tricks": draw(st.sampled_from(["bags", "contract", "ignored"])),
        "spade_lead": draw(st.sampled_from(["broken", "any"])),
    }
    flags = "bag_penalty double_nil ten_for_two_hundred boston_wins jokers deuce_high"
    flags += " blind_nil_pass mirrors"
    return settings | {flag: draw(st.booleans()) for flag in flags.split()}


@st.composite
def valid_settings(draw):
    """Generate a valid subset of `arbitrary_settings`. Filtering would leave few house rules."""
    candidates, accepted = draw(arbitrary_settings()), {}
    for name in ["players", *draw(st.permutations(list(candidates)))]:
        if is_valid(build_rules(**accepted | {name: candidates[name]})):
            accepted[name] = candidates[name]
    return accepted


def start_env(seed=0, options=None, **settings):
    env = spades_env.raw_env(**settings)
    env.reset(seed=seed, options=options)
    return env


def create_dealt_env(hands, scores=None, bags=None, tiebreak=False, **settings):
    """Create an env with `hands` ("2C 3C | 2D 3D | ..."), in which seat 0 bids and leads first."""
    deal = [hand.split() for hand in hands.split("|")]
    options = {"deal": deal, "dealer": len(deal) - 1, "scores": scores, "bags": bags}
    size_settings = {"players": len(deal), "hand_size": len(deal[0])}
    return start_env(options=options | {"tiebreak": tiebreak}, **size_settings | settings)


def get_view(env):
    return env.view(env.agent_selection)


def apply_actions(env, actions):
    """Apply the space-separated action names, and return `env`."""
    for name in actions.split():
        env.step(ACTIONS.index(int(name) if name.isdigit() else name))
    return env


def is_over(env):
    return env.terminations["player_0"] or env.truncations["player_0"]


def sample_action(env, rng):
    return rng.choice(np.flatnonzero(env.observe(env.agent_selection)["action_mask"]).tolist())


def iter_random_actions(env, seed=0):
    """Play randomly until the episode ends, yielding each action before applying it."""
    rng = random.Random(seed)
    while not is_over(env):
        action = sample_action(env, rng)
        yield action
        env.step(action)
