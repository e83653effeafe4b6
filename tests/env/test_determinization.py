"""Games that are sampled to fit a view."""

from collections import Counter
from contextlib import suppress
from itertools import permutations

import numpy as np
import pytest
from scipy.stats import chisquare

import spades_env
from spades_env import IllegalActionError, SingleSeatEnv, SpadesError, sample_determinizations
from spades_env.engine.cards import CARD_NAMES, format_cards
from spades_env.envs.single_seat_vector import SingleSeatVectorEnv
from tests.env.helpers import (
    ACTIONS,
    GAMES,
    apply_actions,
    create_dealt_env,
    get_view,
    is_over,
    iter_random_actions,
    start_env,
)

SETTINGS = GAMES | {
    "six_passing": {"players": 6, "hand_size": 3, "blind_nil": "always", "blind_nil_pass": True},
    "short_draw": {"players": 2, "hand_size": 4, "mirrors": True, "jokers": True},
}


def get_hands(game, seat_count):
    return tuple(tuple(format_cards(int(cards))) for cards in game["hands"][:seat_count])


def replay_from_deal(game, view, history):
    """Play the hand again from the deal that `game` implies. `history` has (seat, action) pairs."""
    seat_count = len(view["bids"])
    deal = [list(hand) for hand in get_hands(game, seat_count)]
    passed = [[CARD_NAMES[card] for card in cards if card >= 0] for cards in game["given"]]
    actions = [name for _, name in history]
    card_indices = [index for index, name in enumerate(actions) if name in CARD_NAMES]
    pass_indices = card_indices[: len(card_indices) - len(view["plays"])]
    for play in view["plays"]:
        deal[play["seat"]].append(play["card"])
    for index in reversed(pass_indices):
        seat = history[index][0]
        actions[index] = passed[seat].pop()
        deal[(seat + seat_count // 2) % seat_count].remove(actions[index])
        deal[seat].append(actions[index])
    options = {name: view[name] for name in ("dealer", "scores", "bags")} | {"deal": deal}
    return apply_actions(start_env(options=options, **view["rules"]), " ".join(map(str, actions)))


@pytest.mark.parametrize("settings", SETTINGS.values(), ids=SETTINGS)
def test_history_is_legal_from_each_sampled_deal(settings):
    env, history = start_env(1, episode="hand", **settings), []
    env.reset(options={"scores": [0, 150, 140][: env.rules.sides]})
    for seed, action in enumerate(iter_random_actions(env)):
        view = get_view(env)
        history.append((view["seat"], ACTIONS[action]))
        if len(view["plays"]) % 9:
            continue
        envs = sample_determinizations(view, 2, seed=seed)
        assert envs.views() == [view] * 2
        expected, actual = env.games[0], envs.games[0]
        for name in ("hands", "discarded"):
            assert (np.bitwise_count(actual[name]) == np.bitwise_count(expected[name])).all()
        if env.rules.players > 2:
            assert (replay_from_deal(actual, view, history[:-1]).state() == envs.state()[0]).all()
        else:
            stock = actual["stock"][2 * actual["table"]["draws"] :].astype(int)
            card_sets = [*actual["hands"], *actual["discarded"], actual["table"]["played"]]
            assert sum([*card_sets, *1 << stock]) == env.rules.deck


@pytest.mark.parametrize("mirrors", [False, True])
def test_deals_are_uniform_over_all_that_fit(mirrors):
    env = start_env(22, {"dealer": 3}, mirrors=mirrors, blind_nil="off")
    history = []
    for action in iter_random_actions(env, 1):
        if len((view := get_view(env))["plays"]) == 44:
            break
        history.append(str(ACTIONS[action]))
    hands, others = get_hands(env.games[0], 4), [s for s in range(4) if s != view["seat"]]
    played = [[play["card"] for play in view["plays"] if play["seat"] == s] for s in range(4)]
    unseen, expected = [card for seat in others for card in hands[seat]], set()
    for order in permutations(unseen):
        if all(order[index] < order[index + 1] for index in (0, 2, 4)):
            held = {seat: order[2 * index :][:2] for index, seat in enumerate(others)}
            deal = [" ".join([*held.get(s, hands[s]), *played[s]]) for s in range(4)]
            candidate = create_dealt_env("|".join(deal), mirrors=mirrors, blind_nil="off")
            with suppress(IllegalActionError):
                expected.add(get_hands(apply_actions(candidate, " ".join(history)).games[0], 4))
    counts = Counter(
        get_hands(game, 4) for game in sample_determinizations(view, 3000, seed=1).games
    )
    assert 4 < len(expected) < 90  # The history rules out some of the 90 deals.
    assert counts.keys() == expected
    assert chisquare(list(counts.values())).pvalue > 0.001


def test_face_down_hand_is_sampled():
    view = get_view(start_env(blind_nil="always", hand_size=10))
    envs = sample_determinizations(view, 4000, seed=1)
    hands = envs.layout.split(envs.state(view["seat"]))["hands"]
    assert np.abs(hands.mean(0) - 10 / 52).max() < 0.025


def test_stock_and_opponent_discards_are_uniform():
    view = get_view(apply_actions(start_env(preset="two_player"), "keep " * 25))
    envs = sample_determinizations(view, 4000, seed=1)
    opponent = envs.layout.split(envs.observe(1 - view["seat"])["observation"])
    stock = envs.layout.split(envs.state())["stock"]
    seen = [ACTIONS.index(card) for card in (view["offer"], *view["hand"], *view["discarded"])]
    for cards, count in ((opponent["hand"], 13), (opponent["discarded"], 13), (stock == 2, 1)):
        assert not cards[:, seen].any()
        assert np.abs(np.delete(cards, seen, 1).mean(0) - count / 27).max() < 0.03


def test_game_depends_only_on_view_and_own_seed():
    env = apply_actions(start_env(1), "3 3 3")
    view = get_view(env)
    envs = sample_determinizations(view, 3, seed=[5, 6, 5])
    env.reset(seed=5, options={"view": view})
    first, other, repeated = (game.tobytes() for game in envs.games)
    assert first == repeated == env.games.tobytes() != other
    assert get_view(env) == view
    actions = list(iter_random_actions(env))
    assert is_over(env) and len(actions) > 56  # The game continues with new deals.


@pytest.mark.parametrize(
    "create_env", [SingleSeatEnv, lambda seat: SingleSeatVectorEnv(1, seat=seat)]
)
def test_single_seat_env_starts_from_its_own_view(create_env):
    source = apply_actions(start_env(options={"dealer": 3}), "3 3")
    options, expected = {"view": get_view(source)}, source.observe("player_2")["observation"]
    assert (create_env(seat=2).reset(options=options)[0]["observation"] == expected).all()
    with pytest.raises(SpadesError, match="it is of seat 2, but seat=1"):
        create_env(seat=1).reset(options=options)


@pytest.mark.parametrize(
    ("changes", "options", "reason"),
    [
        ({"rules": {"target": 300}}, {}, "it has target=300, but the environment has 500"),
        ({"rules": {"spade_lead": "any"}}, {}, "it has spade_lead='any'"),
        ({"hand": ["AS"]}, {}, "expected 13 cards"),
        ({}, {"dealer": 1}, "omit dealer"),
    ],
)
def test_invalid_view_changes_nothing(changes, options, reason):
    envs = spades_env.vector_env(2)
    envs.reset(seed=0)
    before = envs.games.tobytes()
    with pytest.raises(SpadesError, match=reason):
        envs.reset(seed=1, options=options | {"view": envs.views()[0] | changes})
    assert (envs.games.tobytes(), envs.np_random_seed) == (before, 0)
