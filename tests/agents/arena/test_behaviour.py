"""Every behaviour metric, on scripted hands."""

import numpy as np
import pytest

from spades_agents.arena.behaviour.metrics import METRICS, BehaviourCollector
from spades_agents.arena.game_loop import HAND_RECORD
from spades_agents.evaluation import play_match
from spades_env.engine.actions import parse_action
from spades_env.engine.dealing import create_games
from spades_env.engine.legality import is_legal
from spades_env.engine.transitions import apply_action
from spades_env.reset_options import ResetOptions
from spades_env.rules import Rules

# Seat 0 takes two tricks and seat 1 one.
SIMPLE_DEAL = ["AC KC 2H", "3C 4C AH", "5C 6C 3H", "7C 8C 4H"]


def collect_behaviours(
    deal, bids, *, dealer=None, scores=None, bags=None, seating=None, **settings
):
    """Play one hand, each seat's cards in the order listed, and return each agent's behaviour."""
    cards = [hand.split() for hand in deal]
    rules = Rules.parse({"players": len(deal), "hand_size": len(cards[0]), **settings})
    games = create_games(rules.to_record(), np.zeros(1, np.int64))
    dealer = len(deal) - 1 if dealer is None else dealer
    options = {"deal": cards, "dealer": dealer, "scores": scores, "bags": bags}
    ResetOptions.parse(options).apply_to(games)
    hands, game, bids = np.zeros(1, HAND_RECORD), games[0], bids.split()
    hands["dealt"] = games
    while any(cards):
        seat = game["table"]["turn"]
        action = parse_action((bids or cards[seat]).pop(0))
        assert is_legal(game["table"], game["hands"][seat], action)
        apply_action(game, action)
        hands["actions"][0, hands["length"]] = action
        hands["length"] += 1
    collector = BehaviourCollector(
        np.array([seating or range(len(deal))], np.int8), rules.hand_size
    )
    collector.add_hands(hands)
    return collector.build_behaviours(1)


def get_counts(behaviours, name):
    """Return each agent's (numerator, denominator) of a metric, or None if it has no cases."""
    estimates = [behaviour[name] for behaviour in behaviours]
    return [
        estimate and (round(estimate.value * estimate.cases), estimate.cases)
        for estimate in estimates
    ]


YES, NO = (1, 1), (0, 1)


def test_average_bid_and_tricks_count_number_bids():
    behaviours = collect_behaviours(SIMPLE_DEAL, "1 3 nil 2")
    assert get_counts(behaviours, "average_bid") == [(1, 1), (3, 1), None, (2, 1)]
    assert get_counts(behaviours, "average_tricks") == [(2, 1), (1, 1), None, (0, 1)]
    cells = [np.argwhere(seat.calibration).tolist() for seat in behaviours]
    assert cells == [[[1, 2]], [[3, 1]], [[0, 0]], [[2, 0]]]


def test_sets_are_counted_for_both_sides():
    behaviours = collect_behaviours(SIMPLE_DEAL, "1 1 1 1")
    assert get_counts(behaviours, "sets_suffered") == [NO, YES, NO, YES]
    assert get_counts(behaviours, "sets_inflicted") == [YES, NO, YES, NO]


def test_sets_exclude_a_side_without_a_contract():
    behaviours = collect_behaviours(SIMPLE_DEAL, "1 nil 1 nil")
    assert get_counts(behaviours, "sets_suffered") == [NO, None, NO, None]
    assert get_counts(behaviours, "sets_inflicted") == [None, NO, None, NO]


@pytest.mark.parametrize(("initial_bags", "penalty"), [(8, NO), (9, YES)])
def test_bag_penalty_is_counted_at_ten_bags(initial_bags, penalty):
    behaviours = collect_behaviours(SIMPLE_DEAL, "1 1 nil 1", bags=[initial_bags, 9])
    assert get_counts(behaviours, "bags_per_hand") == [(1, 1), (0, 1), (1, 1), (0, 1)]
    assert get_counts(behaviours, "bag_penalties") == [penalty, NO, penalty, NO]


def test_nil_metrics_count_bids_and_outcomes():
    behaviours = collect_behaviours(SIMPLE_DEAL, "nil 1 1 nil")
    assert get_counts(behaviours, "nil_bid") == [YES, NO, NO, YES]
    assert get_counts(behaviours, "nil_made") == [NO, None, None, YES]
    assert (
        get_counts(behaviours, "blind_nil_bid")
        == get_counts(behaviours, "blind_nil_made")
        == [None] * 4
    )


def test_blind_nil_is_counted_apart_from_nil():
    behaviours = collect_behaviours(
        SIMPLE_DEAL, "blind_nil look 1 look nil blind_nil", blind_nil="always"
    )
    assert get_counts(behaviours, "blind_nil_bid") == [YES, NO, NO, YES]
    assert get_counts(behaviours, "blind_nil_made") == [NO, None, None, YES]
    assert get_counts(behaviours, "nil_bid") == [None, NO, YES, None]
    assert get_counts(behaviours, "nil_made") == [None, None, YES, None]


@pytest.mark.parametrize(
    ("bids", "seat", "covered", "made"),
    [("2 1 nil 1", 0, YES, YES), ("3 1 nil 1", 0, YES, NO), ("nil 1 1 1", 2, NO, NO)],
)
def test_cover_metrics_count_the_nil_bidders_partner(bids, seat, covered, made):
    behaviours = collect_behaviours(SIMPLE_DEAL, bids)
    for name, expected in (("nil_covered", covered), ("made_covering", made)):
        assert get_counts(behaviours, name) == [
            expected if index == seat else None for index in range(4)
        ]


@pytest.mark.parametrize(
    ("bids", "broken", "made"),
    [("1 nil 1 1", YES, YES), ("2 nil 1 1", YES, NO), ("1 1 1 nil", NO, YES)],
)
def test_nil_attack_metrics_count_the_opposing_side(bids, broken, made):
    behaviours = collect_behaviours(SIMPLE_DEAL, bids)
    assert get_counts(behaviours, "nil_broken") == [broken, None, broken, None]
    assert get_counts(behaviours, "made_against_nil") == [made, None, made, None]


def test_nil_after_nil_counts_bids_after_either_nil():
    assert get_counts(collect_behaviours(SIMPLE_DEAL, "nil nil nil 1"), "nil_after_nil") == [
        None,
        None,
        YES,
        NO,
    ]
    blind = collect_behaviours(SIMPLE_DEAL, "blind_nil look 1 blind_nil look 1", blind_nil="always")
    assert get_counts(blind, "nil_after_nil") == [None, None, YES, None]


@pytest.mark.parametrize(
    ("lead", "third_hand", "bids", "expected"),
    [
        ("AC", "2S 3H", "1 1 1 1", YES),
        ("AC", "3H 2S", "1 1 1 1", NO),
        ("KC", "2S 3H", "1 1 1 1", None),  # the ace is unplayed
        ("AC", "2S 3H", "nil 1 1 1", None),  # the partner bid Nil
        ("AC", "2S 3S", "1 1 1 1", None),  # no choice
    ],
)
def test_trumped_partner_requires_a_sure_winner_and_a_choice(lead, third_hand, bids, expected):
    behaviours = collect_behaviours([f"{lead} 2H", "3C 4H", third_hand, "4C 5H"], bids)
    assert get_counts(behaviours, "trumped_partner") == [None, None, expected, None]


def test_sure_winner_depends_on_the_seats_left_to_play():
    last_to_play = collect_behaviours(["3C 2H", "5C 4H", "4C 3H", "2S 5H"], "1 1 1 1")
    assert get_counts(last_to_play, "trumped_partner") == [None, None, None, YES]
    voids = collect_behaviours(["KC AC 2H", "3C 4C 4H", "5C 2S 3H", "2D 3D 5H"], "1 1 1 1")
    assert get_counts(voids, "trumped_partner") == [None] * 4


@pytest.mark.parametrize(
    ("second_card", "last_hand", "bids", "expected"),
    [
        ("3C", "2C 5H KC", "1 1 1 1", YES),
        ("3C", "KC 5H 2C", "1 1 1 1", NO),
        ("3C", "QC 5H KC", "1 1 1 1", None),  # no choice
        ("TC", "2C 5H KC", "1 1 1 1", None),  # the partner is winning
        ("3C", "2C 5H KC", "1 1 nil 1", None),
        ("3C", "2C 5H KC", "1 2 1 2", None),  # the contract is out of reach
    ],
)
def test_declined_trick_requires_a_choice_and_an_open_contract(
    second_card, last_hand, bids, expected
):
    deal = ["9C 2H 2D", f"{second_card} 3H 3D", "4C 4H 4D", last_hand]
    assert get_counts(collect_behaviours(deal, bids), "declined_trick")[3] == expected


@pytest.mark.parametrize(("spades", "expected"), [("AS QS", (1, 2)), ("AS KS", None)])
def test_declined_trick_excludes_a_contract_that_sure_tricks_make(spades, expected):
    deal = ["9C 2H 2D 6D", "3C 3H 3D 7D", "4C 4H 4D 8D", f"2C {spades} KC"]
    assert get_counts(collect_behaviours(deal, "1 1 1 1"), "declined_trick")[3] == expected


@pytest.mark.parametrize(
    ("lead", "second_hand", "expected"),
    [
        ("AC", "KC 9C", YES),
        ("AC", "9C KC", NO),
        ("AC", "AD 2D", YES),
        ("AC", "KC TC", None),  # no low card
        ("AC", "QC 9C", None),
        ("AC", "KD 2S", None),  # the low card is of another suit
        ("QC", "KC 9C", None),  # the king beats the lead
    ],
)
def test_discarded_honour_requires_a_low_card_of_its_suit(lead, second_hand, expected):
    behaviours = collect_behaviours([f"{lead} 2H", second_hand, "3C 3H", "4C 4H"], "1 1 1 1")
    assert get_counts(behaviours, "discarded_honour")[1] == expected


# Seat 2 takes the first trick and seat 0 the next ten. All the unseen cards are then hearts.
def build_endgame_deal(last_two_cards):
    return [
        f"3C 5S 6S 7S 8S 9S TS JS QS KS AS {last_two_cards}",
        "2C 4C 2S 5C 6C 3D 4D 5D 6D 9H TH 3H 4H",
        "AC KC 3S QC JC 7D 8D 9D TD JH QH 5H 6H",
        "7C 8C 4S 9C TC JD QD KD AD KH AH 7H 8H",
    ]


@pytest.mark.parametrize(
    ("scores", "last_bid", "expected"),
    [
        ([480, 470], 3, YES),  # 520 to 510
        ([480, 470], 4, NO),  # a tie continues the game
        ([480, 470], 5, NO),
        ([400, 470], 3, None),  # no bid loses
        ([480, 400], 3, None),  # every bid loses
    ],
)
def test_losing_last_bid_requires_a_non_losing_alternative(scores, last_bid, expected):
    bids = f"2 1 2 {last_bid}"
    behaviours = collect_behaviours(
        build_endgame_deal("2D 2H"), bids, dealer=1, scores=scores, nil=False
    )
    assert get_counts(behaviours, "losing_last_bid") == [None, expected, None, None]


@pytest.mark.parametrize(
    ("last_two_cards", "own_bid", "expected"),
    [
        ("2H 2D", 11, YES),  # only the diamond, led now, can take the eleventh trick
        ("2D 2H", 11, NO),
        ("2H 2D", 10, None),  # one bag is below MIN_MEAN_GAP
    ],
)
def test_blunders_count_only_provable_ones(last_two_cards, own_bid, expected):
    behaviours = collect_behaviours(
        build_endgame_deal(last_two_cards), f"nil 5 {own_bid} 5", dealer=1
    )
    assert get_counts(behaviours, "blunders")[0] == expected


def test_side_metrics_count_once_if_one_agent_plays_both_seats():
    sides = collect_behaviours(SIMPLE_DEAL, "1 1 1 1", seating=[0, 1, 0, 1])
    assert get_counts(sides, "sets_suffered") == [NO, YES]
    assert get_counts(sides, "average_tricks") == [(2, 2), (1, 2)]


def test_metrics_with_three_sides_count_each_opposing_side():
    agent, opponents = collect_behaviours(
        ["AC KC 2H", "3C 4C AH", "5C 6C 3H"], "1 2 nil", seating=[0, 1, 1]
    )
    assert get_counts([agent, opponents], "sets_inflicted") == [YES, (1, 3)]
    assert get_counts([agent, opponents], "nil_broken") == [NO, NO]
    assert get_counts([agent, opponents], "nil_covered") == [None, None]


def test_agent_and_opponent_metrics_are_consistent():
    result = play_match("normal", "easy", games=40, behaviour=True)
    agent, opponent = result.behaviour["agent"], result.behaviour["opponent"]
    assert agent["sets_inflicted"] == opponent["sets_suffered"]
    assert agent["nil_covered"].cases <= opponent["nil_broken"].cases > 0
    tricks = (agent.calibration + opponent.calibration).sum(axis=0) @ np.arange(14)
    assert tricks == 13 * result.to_json()["hands"]
    assert set(agent.to_json()) == {*METRICS, "calibration"}
