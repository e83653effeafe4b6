"""The determinizations and decisions of `hard`."""

import numpy as np
import pytest

from spades_agents.bots.hard.determinization import sample_determinizations
from spades_env.engine.cards import ALL_SPADES, CARD_NAMES, to_card_set
from spades_env.engine.state import Phase
from spades_env.knowledge import knowledge_of
from tests.agents.bots.helpers import GAMES, build_info_states, collect_states, select_action

HAND = "KH 7H 3H 9C 6C 4C JD 8D 5D 2D 9S 6S 3S"


def get_holding_frequencies(card, deals):
    return (deals >> CARD_NAMES.index(card) & 1).mean(axis=0)


@pytest.mark.parametrize("settings", GAMES.values(), ids=GAMES)
def test_determinizations_satisfy_hard_constraints(settings):
    games = collect_states(settings, 6)
    games = games[games["table"]["phase"] == Phase.PLAYING]
    for seed, (game, info_state) in enumerate(zip(games, knowledge_of(games), strict=True)):
        table, deals = game["table"], sample_determinizations(info_state, 4, seed)
        seats, seat = table["rules"]["seats"], info_state["seat"]
        live_cards = table["rules"]["deck"] & ~table["played"] & ~info_state["discarded"]
        assert (deals.sum(axis=1) == live_cards).all()
        assert (np.bitwise_or.reduce(deals, axis=1) == live_cards).all()
        assert (deals[:, seat] == info_state["hand"]).all()
        assert (np.bitwise_count(deals[:, :seats]) == np.bitwise_count(game["hands"][:seats])).all()
        assert not (deals[:, :seats] & table["void_masks"][:seats]).any()
        partner = (seat + table["rules"]["sides"]) % seats
        passed = to_card_set(card for card in info_state["given"].tolist() if card >= 0)
        assert (deals[:, partner] & passed == game["hands"][partner] & passed).all()


def test_determinizations_are_uniform_without_bids():
    deals = sample_determinizations(build_info_states(HAND)[0], 3000, 0)
    assert get_holding_frequencies("AS", deals)[1:4] == pytest.approx(1 / 3, abs=0.05)


def test_determinizations_reflect_bids():
    deals = sample_determinizations(build_info_states(HAND, "2 nil 7 2")[0], 1000, 0)
    _, nil, seven, two, _ = get_holding_frequencies("AS", deals)
    assert nil < 0.05 < two < seven


def test_determinizations_match_mirrors_bids():
    deals = sample_determinizations(build_info_states(HAND, "3 1 7 2", mirrors=True)[0], 500, 0)
    assert (np.bitwise_count(deals[:, :4] & ALL_SPADES) == [3, 1, 7, 2]).all(axis=1).mean() > 0.9


@pytest.mark.parametrize(("spade_lead", "has_side_suits"), [("broken", False), ("any", True)])
def test_spade_lead_shows_voids_only_if_restricted(spade_lead, has_side_suits):
    [info_state] = build_info_states(
        "2C 3C 2S", "1 1 1 1", "9S", hand_size=3, spade_lead=spade_lead
    )
    deals = sample_determinizations(info_state, 50, 0)
    assert (deals[:, 0] & ~ALL_SPADES).any() == has_side_suits


def test_hard_takes_winning_bag_where_normal_ducks():
    # Both sides have made their contracts, which takes seats 1 and 3 to 499 points.
    plays = "2C AC 3C 4C  KC 5C 6C 7C  2D 5D 6D AD  KD 7D 8D 9D  2H 3H 9H"
    position = ("AH 5H", "1 1 1 1", plays, (400, 479))
    assert select_action("normal", *position, hand_size=6) == "5H"
    assert select_action("hard", *position, hand_size=6) == "AH"


def test_hard_does_not_bluff_with_a_nil_that_must_fail():
    # In playouts, this Nil makes `normal` miss its contract far more often than a bid of 1 does.
    hand = "AS 3S 2C 4C 7C 9C 3D 5D 8D 2H 5H 6H 9H"
    bids = [select_action("hard", hand, "", "", (381, 445), seed=seed) for seed in range(8)]
    assert "nil" not in bids
