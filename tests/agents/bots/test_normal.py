"""Each rule of `normal`, with a contrasting position in which it does not apply."""

from functools import partial

import numpy as np
import pytest

from spades_agents.bots import BOTS
from spades_env.engine.actions import DISCARD, KEEP, NIL
from spades_env.engine.cards import CARD_NAMES
from spades_env.knowledge import knowledge_of
from tests.agents.bots.helpers import create_scored_games, play_until_hand_over, select_action

select_normal_action = partial(select_action, "normal")

LOW_HAND = "2C 3C 5C 7C 2D 4D 6D 2H 3H 6H 8H 2S 4S"
AVERAGE_HAND = "AC 7C 4C KD QD 5D 9H 6H 3H AS 8S 5S 3S"
KING_OF_HEARTS = "KH 7H 3H 9C 6C 4C JD 8D 5D QS 9S 6S 3S"
NO_HEARTS = "AC 9C 6C 4C 2C JD 8D 5D 3D QS 9S 6S 3S"
ACE_OF_HEARTS = "AH 9H 4H 9C 6C 2C JD 8D 5D QS 9S 6S 3S"


def test_long_spades_raise_bid():
    two_spade_bid = select_normal_action("AC 7C 4C 3C AD 8D 5D 3D 9H 6H 3H 5S 3S", nil=False)
    assert select_normal_action("AC 7C 4C AD 8D 9H 6H 9S 8S 6S 5S 4S 3S") >= two_spade_bid + 2


def test_void_with_spades_raises_bid():
    balanced_bid = select_normal_action("AC 7C 4C AD 8D 5D 9H 6H 3H 9S 8S 5S 3S")
    assert select_normal_action("AC 7C 4C 3C 2C AD 8D 5D 3D 9S 8S 5S 3S") > balanced_bid


def test_deuce_high_prevents_nil():
    assert select_normal_action(LOW_HAND) == "nil"
    assert select_normal_action(LOW_HAND, deuce_high=True) == 1


def test_no_nil_with_ace_of_spades_or_after_partner_nil():
    assert select_normal_action(LOW_HAND, "4 3") == "nil"
    assert select_normal_action(LOW_HAND.replace("4S", "AS"), "4 3") == 1
    assert select_normal_action(LOW_HAND, "nil 3") == 1


def test_nil_threshold_falls_as_nil_points_rise():
    info_states, nil_counts = knowledge_of(create_scored_games({"blind_nil": "off"}, 2000)), []
    for nil_points in (10, 50, 100, 500):
        info_states["table"]["rules"]["nil_points"] = nil_points
        nil_counts.append((BOTS["normal"]().act(info_states, np.arange(2000)) == NIL).sum())
    assert (np.diff(nil_counts) > 0).all()


def test_costly_bags_raise_bid():
    assert select_normal_action(AVERAGE_HAND, bag_limit=1, bag_penalty_points=500) == (
        select_normal_action(AVERAGE_HAND) + 1
    )


def test_last_bid_rises_to_outscore_finishing_opponents():
    default_bid = select_normal_action(AVERAGE_HAND, "3 3 3")
    opponent_score = 450 + 60
    raised_bid = select_normal_action(
        AVERAGE_HAND, "3 3 3", scores=(450, opponent_score - 30 - 10 * default_bid)
    )
    assert default_bid < raised_bid <= default_bid + 2


@pytest.mark.parametrize(
    ("bids", "scores", "expected"),
    [
        ("3 4 3", (460, 280), "blind_nil"),
        ("3 4 3", (180, 0), "look"),  # As far behind, but the game is not about to end.
        ("3 nil 3", (460, 180), "look"),
    ],
)
def test_blind_nil_requires_imminent_loss(bids, scores, expected):
    assert select_normal_action("", bids, scores=scores) == expected


@pytest.mark.parametrize("settings", [{"blind_nil_points": 100}, {"nil_points": 195}])
def test_looks_when_nil_gains_enough_or_as_much_as_blind_nil(settings):
    assert select_normal_action("", "3 4 3", scores=(460, 280), **settings) == "look"


@pytest.mark.parametrize(
    ("hand", "bids", "plays", "expected"),
    [
        pytest.param(KING_OF_HEARTS, "3 3 3 3", "5H", "3H", id="second hand low"),
        pytest.param(KING_OF_HEARTS, "3 3 3 3", "2H 5H", "KH", id="third hand high"),
        pytest.param(KING_OF_HEARTS, "3 3 3 3", "2H 4H 5H", "7H", id="last hand wins cheaply"),
        pytest.param(ACE_OF_HEARTS, "3 3 3 3", "2H 3H QH", "AH", id="beats an opponent's winner"),
        pytest.param(ACE_OF_HEARTS, "3 3 3 3", "2H QH 3H", "4H", id="spares the partner's"),
        pytest.param(NO_HEARTS, "3 3 3 3", "5H AH", "3S", id="ruffs an opponent's ace"),
        pytest.param(NO_HEARTS, "3 3 3 3", "AH 5H", "3D", id="does not ruff the partner's"),
        pytest.param(ACE_OF_HEARTS, "3 3 3 3", "", "AH", id="cashes an ace"),
        pytest.param(KING_OF_HEARTS, "3 nil 3 3", "9H", "7H", id="on Nil sheds its top loser"),
        pytest.param(KING_OF_HEARTS, "3 3 3 nil", "5H", "KH", id="covers a Nil from in front"),
        pytest.param(ACE_OF_HEARTS, "3 nil 3 3", "2H QH 3H", "AH", id="overtakes a partner's Nil"),
        pytest.param(NO_HEARTS, "nil 3 3 3", "9H 5H", "3S", id="ruffs to save a partner's Nil"),
        pytest.param(ACE_OF_HEARTS, "3 3 nil 3", "2H 3H QH", "9H", id="ducks an opposing Nil"),
        pytest.param(ACE_OF_HEARTS, "3 nil 3 3", "", "2C", id="leads low at an opponent's Nil"),
    ],
)
def test_first_trick_card_follows_rules(hand, bids, plays, expected):
    assert select_normal_action(hand, bids, plays) == expected


def select_card_after_contract(bids, **settings):
    """Seats 1 and 3 have two tricks and their opponents one. Seat 3 may win with AH, or duck."""
    plays = "2C AC 3C 4C  KC 5C 6C 7C  2D 5D 6D AD  2H 3H 9H"
    return select_normal_action("AH 5H 4D 3D 3S 2S", bids, plays, hand_size=9, **settings)


def test_ducks_unless_set_is_possible_or_bags_are_free():
    assert select_card_after_contract("1 1 1 1") == "5H"
    assert select_card_after_contract("1 2 1 1") == "AH"  # Its own contract still needs a trick.
    assert select_card_after_contract("3 1 3 1") == "AH"
    assert select_card_after_contract("1 1 1 1", bag_penalty=False) == "AH"


def test_bags_risked_for_set_depend_on_their_cost():
    assert select_card_after_contract("4 1 3 1", bag_limit=1) == "AH"  # The set brings no bag.
    assert select_card_after_contract("3 1 2 1") == "AH"
    assert select_card_after_contract("3 1 2 1", bag_limit=1) == "5H"
    assert select_card_after_contract("2 1 1 1", bag_penalty_points=30) == "AH"


@pytest.mark.parametrize(
    ("failed_nil_tricks", "partner_bid", "expected"),
    [
        ("bags", 3, "5H"),
        ("contract", 3, "AH"),
        ("ignored", 3, "5H"),
        ("bags", 1, "5H"),
        ("contract", 1, "5H"),
        ("ignored", 1, "AH"),
    ],
)
def test_failed_nil_wins_tricks_that_help_or_cost_nothing(failed_nil_tricks, partner_bid, expected):
    # Seat 3 has failed its Nil, and its partner has one trick. The opponents have their contract.
    plays = "2C 3C 4C AC  3D 5D KD 6D  5C KC 6C 7C  2D 7D AD 8D  2H 3H 9H"
    bids = f"1 {partner_bid} 1 nil"
    settings = {"hand_size": 9, "failed_nil_tricks": failed_nil_tricks}
    assert select_normal_action("AH 5H 4D 3S 2S", bids, plays, **settings) == expected


def test_draws_trumps_at_once_if_any_lead_is_legal():
    position = ("AS KS QS 9S 6S 3S 9C 6C 4C 8D 5D 7H 3H", "6 2 2 2")
    assert select_normal_action(*position)[1] != "S"
    assert select_normal_action(*position, spade_lead="any") == "AS"


def test_accepts_more_bags_for_game_saving_set():
    assert select_card_after_contract("2 1 1 1", scores=(400, 400)) == "5H"
    assert select_card_after_contract("2 1 1 1", scores=(480, 400)) == "AH"


def test_blind_nil_bidder_passes_top_spade():
    settings = {"blind_nil": "always", "blind_nil_pass": True}
    assert select_normal_action(AVERAGE_HAND, "blind_nil 3 3 3", **settings) == "AS"


@pytest.mark.parametrize(("offer", "expected"), [("3S", KEEP), ("AH", KEEP), ("7H", DISCARD)])
def test_draw_keeps_spades_and_top_cards(offer, expected):
    info_states = knowledge_of(create_scored_games({"players": 2}, 1))
    info_states["offer"] = CARD_NAMES.index(offer)
    assert BOTS["normal"]().act(info_states, np.zeros(1, int)) == expected


def test_most_nils_and_contracts_are_made():
    games = create_scored_games({"blind_nil": "off", "target": 5000}, 1000)
    play_until_hand_over(games, "normal")
    bids, tricks = games["table"]["bids"][:, :4], games["table"]["tricks"][:, :4]
    assert 0.02 < (bids == 0).mean() < 0.2
    assert (tricks[bids == 0] == 0).mean() > 0.65
    assert ((tricks * (bids > 0))[:, ::2].sum(1) >= bids[:, ::2].sum(1)).mean() > 0.8
