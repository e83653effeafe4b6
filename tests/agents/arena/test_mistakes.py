"""The mistake detectors, on hand-built positions and against a naive reference."""

from itertools import combinations, permutations, product

import numpy as np
import pytest

from spades_agents.arena.behaviour.mistakes import count_sure_tricks, is_mistake
from spades_env.engine.actions import parse_action
from spades_env.engine.cards import to_card_set
from spades_env.view import build_views
from tests.agents.bots.helpers import build_info_states
from tests.env.reference import ReferenceGame, build_rules

LOW_CARDS = "3H 4H 5H 6H 3D 4D 5D 6D 3C 4C 5C 6C 7C"


def list_mistakes(info_states):
    [view], [info_state] = build_views(info_states), info_states
    table, hand = info_state["table"], info_state["hand"]
    return [name for name in view["legal"] if is_mistake(table, hand, parse_action(name))]


def fill_hand(cards):
    return " ".join([*cards.split(), *LOW_CARDS.split()][:13])


def test_sure_tricks_match_the_worst_pairing_of_spades():
    table, spades = build_info_states(LOW_CARDS)[0]["table"], range(39, 52)
    for size in (1, 2, 3):
        for held in combinations(spades[-7:], size):
            outside = [spade for spade in spades[-7:] if spade not in held]
            pairings = permutations(outside, size)
            expected = min(sum(map(int.__gt__, held, pairing, strict=True)) for pairing in pairings)
            assert count_sure_tricks(table, to_card_set(held)) == expected


@pytest.mark.parametrize(
    ("spades", "bids", "settings", "expected"),
    [
        ("AS", "", {}, ["nil"]),
        ("KS JS", "", {}, []),
        ("AS", "", {"deuce_high": True}, []),
        ("2S", "", {"deuce_high": True}, ["nil"]),
        ("AS KS", "", {"jokers": True}, []),
        ("BJ LJ", "", {"jokers": True}, ["nil", 1]),
        ("AS KS QS JS", "", {}, ["nil", 1, 2, 3]),
        ("AS KS QS JS", "2 5", {}, ["nil", 1]),
        ("AS KS QS JS", "nil 5", {}, ["nil", 1, 2, 3]),
        ("AS KS QS JS", "", {"mirrors": True}, []),
        ("AS", "blind_nil 5", {"blind_nil": "always"}, ["nil"]),
        ("AS", "blind_nil 5", {"blind_nil": "always", "blind_nil_pass": True}, []),
        ("AS KS QS JS TS 9S 8S 7S 6S 5S 4S 3S", "8 1", {}, ["nil", 1, 2, 3]),
        ("AS KS QS JS TS 9S 8S 7S 6S 5S 4S 3S", "8 1", {"ten_for_two_hundred": True}, ["nil", 1]),
    ],
)
def test_bids_below_the_sure_tricks_are_mistakes(spades, bids, settings, expected):
    assert list_mistakes(build_info_states(fill_hand(spades), bids, **settings)) == expected


def list_dominated_bids(view, settings):
    """Score every number bid in every split of the tricks with the reference implementation."""
    rules = build_rules(**settings)
    size, seat, outcomes = rules.hand_size, view["seat"], {}
    splits = [x for x in product(range(size + 1), repeat=rules.players) if sum(x) == size]
    for bid, tricks in product(range(1, size + 1), splits):
        game = ReferenceGame(rules, view["dealer"], view["scores"], view["bags"])
        game.bids, game.tricks = [*view["bids"][:seat], bid], tricks
        game.finish_hand()
        side = game.get_side(seat)
        result = 0 if game.winner is None else 1 if game.winner == side else -1
        outcomes.setdefault(bid, []).append((result, 0 if result else game.scores[side]))
    return [
        bid
        for bid in outcomes
        if any(
            all(map(tuple.__ge__, outcomes[higher_bid], outcomes[bid], strict=True))
            and any(a[0] > b[0] for a, b in zip(outcomes[higher_bid], outcomes[bid], strict=True))
            for higher_bid in range(bid + 1, size + 1)
        )
    ]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"nil_points": 20, "failed_nil_tricks": "contract", "bag_limit": 4, "boston_wins": True},
        {"players": 3, "nil_points": 10},
        {"players": 6, "nil_points": 10, "failed_nil_tricks": "contract"},
    ],
    ids=str,
)
def test_dominated_last_bids_match_the_reference(settings):
    settings = settings | {"hand_size": 4, "target": 100, "blind_nil": "off"}
    rules, rng = build_rules(**settings), np.random.default_rng(0)
    counts = {False: 0, True: 0}  # Of compared positions, by whether a mistake was detected.
    for _ in range(600):
        bids = rng.choice(["nil", "1", "1"], rules.players - 1)
        info_states = build_info_states("3H 4H 5H 6H", " ".join(bids), **settings)
        info_states["table"]["scores"][0, : len(rules.sides)] = rng.integers(
            70, 100, len(rules.sides)
        )
        mistakes = list_mistakes(info_states)
        if counts[bool(mistakes)] < 40:  # The reference is slow, and mistakes are rare.
            assert mistakes == list_dominated_bids(build_views(info_states)[0], settings)
            counts[bool(mistakes)] += 1
    assert counts[True]


def test_a_contract_that_could_win_at_once_does_not_dominate_a_modest_one():
    assert list_mistakes(build_info_states(LOW_CARDS, "3 3 3", scores=(300, 380))) == []


HEARTS_HAND = "2H 9H KH 3S 3D 4D 5D 6D 3C 4C 5C 6C 7C"
VOID_HAND = "3S 9S 2D 3D 4D 5D 6D 2C 3C 4C 5C 6C 7C"
WINNERS, LOSERS = ["9H", "KH"], ["2H"]


@pytest.mark.parametrize(
    ("bids", "plays", "options", "expected"),
    [
        ("3 3 3 3", "4H 5H 6H", {}, []),
        # An opponent's Nil is winning.
        ("3 3 nil 3", "4H 5H 6H", {}, WINNERS),
        ("3 3 nil 3", "4H 6H 5H", {}, []),
        ("3 6 nil 5", "4H 5H 6H", {}, []),  # the contract is worth more
        ("3 3 nil 3", "4H 5H 6H", {"nil_points": 50}, []),
        ("3 3 nil 3", "4H 5H 6H", {"scores": (400, 450)}, []),  # the contract ends the game
        ("3 3 nil 3", "4H 5H 6H", {"scores": (470, 400)}, WINNERS),
        ("3 3 nil 3", "4H 5H 6H", {"scores": (470, 400), "failed_nil_tricks": "contract"}, []),
        # The actor is on Nil.
        ("3 3 3 nil", "4H 5H 6H", {}, WINNERS),
        ("3 nil 3 nil", "4H 6H 5H", {}, []),  # one of the two Nils must fail
        ("6 3 5 nil", "4H 5H 6H", {}, []),  # setting the opponents is worth more
        # The partner's Nil is winning.
        ("3 nil 3 3", "4H 6H 5H", {}, LOSERS),
        ("3 nil 3 3", "4H AH 5H", {}, []),
        ("3 nil 3 3", "4H 6H 5H", {"nil_points": 20, "failed_nil_tricks": "ignored"}, []),
        ("nil 3 3 3", "6H 5H", {}, []),  # a seat is left to play
    ],
)
def test_last_card_must_respect_an_unbroken_nil(bids, plays, options, expected):
    assert list_mistakes(build_info_states(HEARTS_HAND, bids, plays, **options)) == expected


def test_a_nil_with_a_sure_trick_may_win():
    hand = HEARTS_HAND.replace("3S", "AS")
    assert list_mistakes(build_info_states(hand, "3 3 3 nil", "4H 5H 6H")) == []


@pytest.mark.parametrize(
    ("plays", "expected"), [("4H 6H 5H", ["3S", "9S"]), ("AH 5H", ["3S", "9S"]), ("KH 5H", [])]
)
def test_trumping_the_partners_sure_winner_is_a_mistake(plays, expected):
    assert list_mistakes(build_info_states(VOID_HAND, "3 3 3 3", plays)) == expected
