"""`read_view` inverts `build_views`, and rejects an impossible view with its cause."""

import copy
import json
import random
from contextlib import suppress
from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spades_env import SpadesError
from spades_env.knowledge import knowledge_of
from spades_env.view import build_views
from spades_env.view_reader import read_view
from tests.env.helpers import (
    ACTIONS,
    apply_actions,
    create_dealt_env,
    for_each_game,
    get_view,
    iter_random_actions,
    start_env,
    valid_settings,
)
from tests.env.reference import DEFAULTS

VIEW = {
    "seat": 1,
    "dealer": 3,
    "hand": ["4C", "9C", "2D", "TD", "QD", "3H", "8H", "KH", "2S", "5S", "9S", "JS", "AS"],
    "bids": [3, 4, "nil", 5],
    "plays": [{"seat": 0, "card": "AH"}],
    "tricks": [0, 0, 0, 0],
    "scores": [142, 87],
    "bags": [2, 7],
    "legal": ["3H", "8H", "KH"],
    "rules": {"target": 500, "nil": True, "blind_nil": "behind", "bag_penalty": True},
}
DETERMINISTIC = {"derandomize": True, "deadline": None, "database": None}


def assert_views_round_trip(rule_settings, seed):
    env = start_env(seed, max_hands=2, **rule_settings)
    for _ in iter_random_actions(env, seed):
        assert read_view(json.loads(json.dumps(get_view(env)))) == knowledge_of(env.games)


@for_each_game
def test_views_round_trip_for_presets(rule_settings):
    assert_views_round_trip(rule_settings, seed=0)


@settings(max_examples=60, **DETERMINISTIC)
@given(valid_settings(), st.integers(0, 1000))
def test_views_round_trip_for_rule_combinations(rule_settings, seed):
    assert_views_round_trip(rule_settings, seed)


@pytest.mark.parametrize(
    ("settings", "change"),
    [
        ({"bag_limit": 20}, {"bags": [19, 10]}),
        ({"losing_score": "off"}, {"scores": [-100_000, -5_000_000]}),
        ({"spade_lead": "any"}, {"plays": [{"seat": 0, "card": "KS"}], "legal": VIEW["hand"][8:]}),
    ],
)
def test_setting_permits_otherwise_impossible_view(settings, change):
    with pytest.raises(SpadesError):
        read_view(VIEW | change)
    view = VIEW | change | {"rules": VIEW["rules"] | settings}
    assert build_views(read_view(view)) == [view]


def test_alternative_spellings_are_normalized():
    hand = [card.replace("T", "10").lower() for card in reversed(VIEW["hand"])]
    raw_view = VIEW | {"hand": hand, "bids": [3, "4", "Nil", 5], "legal": ["kh", "3H", " 8h"]}
    del raw_view["rules"]
    assert build_views(read_view(raw_view)) == [VIEW]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seat": 2}, "it is seat 1's turn"),
        ({"seat": 4}, "no seat 4"),
        ({"seat": True}, "seat"),
        ({"hand": [*VIEW["hand"][1:], "AH"]}, "AH appears twice"),
        ({"hand": VIEW["hand"][1:]}, "expected 13 cards, not 12"),
        ({"hand": []}, "expected 13 cards"),
        ({"hand": ["1Z"]}, "'1Z' is not the name"),
        ({"hand": ["BJ"]}, "not a card of this game's deck"),
        ({"hand": ["2C"] * 1000}, "at most 52"),
        ({"bids": [3, 4, 5]}, "bids: expected 4 entries"),
        ({"bids": [3, None, "nil", 5]}, "seat 2 has bid before seat 1"),
        ({"bids": [3, 4, "nil", None]}, "before the bidding"),
        ({"bids": [3, 4, "blind_nil", 5]}, "not on offer"),
        ({"bids": [3, 4, 14, 5]}, "must bid from Nil to 13"),
        ({"bids": [3, 4, "AH", 5]}, "AH is not a bid"),
        ({"plays": [{"seat": 2, "card": "AH"}]}, "it is seat 0's turn"),
        ({"plays": [{"seat": 0, "card": "KS"}], "legal": VIEW["hand"][8:]}, "cannot be dealt"),
        ({"tricks": [1, 0, 0, 0]}, r"the plays give \[0, 0, 0, 0\]"),
        ({"scores": [1, 2, 3]}, "scores: expected 2"),
        ({"bags": [10, 0]}, "bags: must be less than bag_limit=10, not 10"),
        ({"bags": [10**100, 0]}, "bags: must be less than bag_limit=10"),
        ({"rules": {"bag_limit": 7}}, "bags: must be less than bag_limit=7, not 7"),
        ({"scores": [0, -100_000]}, 'at least -99999 unless losing_score is "off", not -100000'),
        ({"legal": ["3H", "8H"]}, "allow exactly 3H, 8H, KH"),
        ({"legal": ["3H", "8H", "KH", "AS"]}, "allow exactly"),
        ({"rules": {"nil": False}}, "Nil is off"),
        ({"rules": {"bag_penalty": False}}, "must be 0 when bag_penalty is false"),
        ({"rules": {"jokres": True}}, "did you mean 'jokers'"),
        ({"offer": "2C"}, "only the two-player game"),
        ({"given": ["2C"]}, "passes that are due"),
        ({"hnad": []}, "did you mean 'hand'"),
    ],
)
def test_impossible_view_is_rejected(change, cause):
    with pytest.raises(SpadesError, match=cause):
        read_view(VIEW | change)


@pytest.mark.parametrize(
    ("index", "card", "cause"),
    [
        (1, "9D", "seat 1 cannot play 4C: it has shown that it is out of clubs"),
        (2, "9D", "seat 2 cannot play 9D: .*must follow clubs"),
        (0, "9S", "seat 0 cannot play KC: it has shown that it is out of clubs"),
    ],
)
def test_illegal_history_is_rejected(index, card, cause):
    env = create_dealt_env("AC KC | 3C 4C | 5C 6C | 7C 8C")
    view = get_view(apply_actions(env, "1 1 1 1 AC 3C 5C 7C KC 4C"))
    view["plays"][index]["card"] = card
    with pytest.raises(SpadesError, match=cause):
        read_view(view)


def test_opponent_playing_passed_card_is_rejected():
    env = create_dealt_env("AS KS | 4C 5C | 2C 3C | 6C 7C", blind_nil="always", blind_nil_pass=True)
    view = get_view(apply_actions(env, "blind_nil look 1 look 1 look 1 AS KS 2C KS 2C 4C 3C 6C 7C"))
    view["plays"][-1]["card"] = "AS"
    with pytest.raises(SpadesError, match="given to another seat"):
        read_view(view)


VIEW_TOKENS = st.sampled_from(
    [*ACTIONS, *VIEW, *DEFAULTS, "offer", "given", "received", "discarded"]
)
JSON_VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-1, 6)
    | st.integers()
    | st.floats()
    | st.text()
    | VIEW_TOKENS,
    lambda inner: (
        st.lists(inner, max_size=5) | st.dictionaries(VIEW_TOKENS.map(str), inner, max_size=3)
    ),
    max_leaves=6,
)


def iter_entries(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from iter_entries(value[key])


@settings(max_examples=150, **DETERMINISTIC)
@given(valid_settings(), st.integers(0, 70), st.lists(JSON_VALUES, min_size=3, max_size=6))
def test_mutated_view_is_rejected_or_round_trips(rule_settings, step_count, replacements):
    env, rng = start_env(step_count, episode="hand", **rule_settings), random.Random(step_count)
    original = [
        get_view(env) for _ in islice(iter_random_actions(env, step_count), step_count + 1)
    ][-1]
    for replacement in [*replacements, *rng.sample(ACTIONS, 8), *range(4)]:
        mutated = copy.deepcopy(original)
        container, key = rng.choice(list(iter_entries(mutated)))
        container[key] = replacement
        if rng.random() < 0.1:
            del container[key]
        with suppress(SpadesError):
            [rebuilt] = build_views(read_view(mutated))
            for name in ("hand", "bids", "legal", "tricks"):
                assert sorted(map(str, rebuilt[name])) == sorted(map(str, mutated[name]))


@pytest.mark.parametrize("value", [None, 3, "view", [VIEW], {}])
def test_non_view_is_rejected(value):
    with pytest.raises(SpadesError):
        read_view(value)


def test_oversized_value_gives_short_message():
    nested = []
    for _ in range(5000):
        nested = [nested]
    for invalid_value in (nested, "x" * 100_000):
        changes = [
            {name: value} for name in (*VIEW, "offer") for value in (invalid_value, [invalid_value])
        ]
        changes += [{"rules": {name: invalid_value}} for name in (*DEFAULTS, "preset")]
        for change in changes:
            with pytest.raises(SpadesError, match=r"^.{1,200}$"):
                read_view(VIEW | change)
