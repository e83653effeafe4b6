"""Compares the engine with the naive reference after every action."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spades_env import Rules, SpadesError
from spades_env.engine.cards import CARD_NAMES
from tests.env.helpers import (
    ACTIONS,
    arbitrary_settings,
    for_each_game,
    is_over,
    start_env,
    valid_settings,
)
from tests.env.reference import ReferenceGame, build_deck, build_rules, is_valid


def sample_plausible_action(reference, rng):
    """Prefer low bids: uniform ones are nearly always set, leaving most scoring untested."""
    legal, rules = reference.get_legal_actions(), reference.rules
    low_bids = [bid for bid in legal if bid in ("nil", *range(1, rules.hand_size // 3 + 2))]
    return rng.choice(low_bids if low_bids and rng.random() < 0.8 else legal)


def normalize_view(view):
    sets = {name: set(view[name]) for name in ("hand", "legal", "discarded") if name in view}
    return {name: value for name, value in view.items() if name != "rules"} | sets


def assert_matches_reference(rule_settings, seed, max_hands):
    rules, rng = build_rules(**rule_settings), random.Random(seed)
    deficit = rules.blind_nil_deficit
    losing_score = -200 if rules.losing_score == "off" else rules.losing_score
    near_thresholds = [0, deficit - 1, deficit, losing_score + 10, rules.target - 10]
    options = {
        "dealer": rng.randrange(rules.players),
        "scores": [rng.choice(near_thresholds) for _ in rules.sides],
        "bags": [rng.randrange(rules.bag_limit) * rules.bag_penalty for _ in rules.sides],
    }
    env = start_env(seed, options, reward="points", max_hands=max_hands, **rule_settings)
    reference = ReferenceGame(rules, **options)
    while not is_over(env):
        stock = env.games["stock"][0, : len(build_deck(rules))]
        reference.deal([CARD_NAMES[card] for card in stock])
        while reference.points is None:
            assert env.agent_selection == f"player_{reference.turn}"
            mask = env.observe(env.agent_selection)["action_mask"]
            legal_actions = {ACTIONS[action] for action in np.flatnonzero(mask)}
            assert legal_actions == set(reference.get_legal_actions())
            seat = rng.choice(reference.seats)
            assert normalize_view(env.view(f"player_{seat}")) == reference.get_view(seat)
            action = sample_plausible_action(reference, rng)
            reference.apply_action(action)
            env.step(ACTIONS.index(action))
            points = reference.points or [0, 0, 0]
            assert list(env.rewards.values()) == [
                points[reference.get_side(other)] for other in reference.seats
            ]
        assert env.terminations["player_0"] == (reference.winner is not None)
        assert env.games["winner"][0] == (-1 if reference.winner is None else reference.winner)
    final_view = env.view("player_0")
    assert (final_view["scores"], final_view["bags"]) == (reference.scores, reference.bags)


@for_each_game
def test_presets_match_reference(rule_settings):
    for seed in range(12):
        assert_matches_reference(rule_settings, seed, max_hands=30)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(valid_settings(), st.integers(0, 2**32))
def test_rule_combinations_match_reference(rule_settings, seed):
    assert_matches_reference(rule_settings, seed, max_hands=4)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(arbitrary_settings() | valid_settings())
def test_rules_validation_matches_reference(rule_settings):
    if is_valid(build_rules(**rule_settings)):
        assert rule_settings.items() <= Rules.parse(rule_settings).model_dump().items()
    else:
        with pytest.raises(SpadesError):
            Rules.parse(rule_settings)
