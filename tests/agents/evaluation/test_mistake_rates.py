"""The mistake test and its positions, checked through their views."""

import numpy as np
import pytest

from spades_agents.arena.behaviour.mistakes import is_mistake
from spades_agents.evaluation import ViewAgent, measure_mistake_rates
from spades_agents.evaluation.positions import MISTAKE_KINDS, generate_positions
from spades_env import Rules, SpadesError
from spades_env.engine.actions import ACTION_NAMES
from spades_env.view import build_views
from spades_env.view_reader import read_view
from tests.env.reference import NILS, RANKS, get_suit

SPADES = [rank + "S" for rank in reversed(RANKS)]
NIL_PLAY_KINDS = {"overtook_opponents_nil", "broke_own_nil", "left_partners_nil"}
NIL_BID_KINDS = {"nil_with_top_spade", "nil_with_spade_honours"}


@pytest.fixture(autouse=True)
def shorten_search(monkeypatch):
    """An impossible kind is omitted after one batch."""
    monkeypatch.setattr("spades_agents.evaluation.positions._MIN_HAND_COUNT", 1)


def list_positions(name, **settings):
    """Return the view and the names of the errors for each of 20 positions."""
    positions = generate_positions(MISTAKE_KINDS[name], Rules.parse(settings), 20, 0)
    errors = [{ACTION_NAMES[x] for x in np.flatnonzero(mask)} for mask in positions.error_masks]
    return list(zip(build_views(positions.info_states), errors, strict=True))


@pytest.mark.parametrize(
    ("settings", "omitted_kinds"),
    [
        ({}, set()),
        ({"jokers": True, "deuce_high": True, "bag_limit": 12, "target": 250}, set()),
        ({"blind_nil": "always", "blind_nil_pass": True, "min_team_bid": 4}, set()),
        ({"players": 6}, {"dominated_last_bid"}),
        ({"players": 3}, {"dominated_last_bid", "left_partners_nil"}),
        ({"players": 2}, {"left_partners_nil"}),
        ({"nil": False}, NIL_BID_KINDS | NIL_PLAY_KINDS),
        ({"mirrors": True}, set(MISTAKE_KINDS) - NIL_PLAY_KINDS),
    ],
    ids=lambda value: str(sorted(value) if isinstance(value, set) else value),
)
def test_positions_are_valid_and_their_errors_are_avoidable_mistakes(settings, omitted_kinds):
    for name in MISTAKE_KINDS:
        positions = list_positions(name, **settings)
        assert bool(positions) != (name in omitted_kinds), name
        for view, errors in positions:
            [info_state] = read_view(view)
            assert errors and errors < set(view["legal"])
            for error in errors:
                assert is_mistake(
                    info_state["table"], info_state["hand"], ACTION_NAMES.index(error)
                )


def test_nil_positions_trail_late_with_a_sure_trick():
    runs = {
        "nil_with_top_spade": [{"AS"}],
        "nil_with_spade_honours": [{"KS", "QS"}, {"QS", "JS", "TS"}],
    }
    for name in NIL_BID_KINDS:
        for view, errors in list_positions(name):
            assert errors == {"nil"} and any(run <= set(view["hand"]) for run in runs[name])
            assert 370 <= view["scores"][view["seat"] % 2] < max(view["scores"]) < 500
            assert [score % 10 for score in view["scores"]] == view["bags"]


def test_long_spade_positions_count_every_bid_up_to_eight():
    for view, errors in list_positions("underbid_long_spades"):
        assert set(SPADES[:11]) <= set(view["hand"])
        assert {"nil", *range(1, 9)} <= errors <= {"nil", *range(1, 11)}


@pytest.mark.parametrize("name", sorted(NIL_PLAY_KINDS))
def test_errors_in_play_decide_whether_the_nil_takes_the_trick(name):
    for view, errors in list_positions(name):
        seat, trick = view["seat"], view["plays"][-3:]
        assert len(view["plays"]) % 4 == 3

        def get_winner(plays):
            suits = ["S", get_suit(plays[0]["card"])]
            ranking = [rank + suit for suit in suits for rank in reversed(RANKS)] + [
                play["card"] for play in plays
            ]
            return min(plays, key=lambda play: ranking.index(play["card"]))["seat"]

        nil_seat = seat if name == "broke_own_nil" else get_winner(trick)
        is_own_side = name != "overtook_opponents_nil"
        assert view["bids"][nil_seat] in NILS and view["tricks"][nil_seat] == 0
        assert (nil_seat % 2 == seat % 2) == is_own_side
        for card in view["legal"]:
            takes_trick = get_winner([*trick, {"seat": seat, "card": card}]) == nil_seat
            assert (card in errors) == (takes_trick == is_own_side)


def test_rates_count_the_errors_on_positions_that_depend_only_on_the_seed():
    def run_test(index, seed):
        views = []
        agent = ViewAgent(lambda view: views.append(view) or view["legal"][index])
        return measure_mistake_rates(agent, positions=10, seed=seed), views

    (lowest, views), (highest, same_views) = run_test(0, 1), run_test(-1, 1)
    assert views == same_views != run_test(0, 2)[1]
    assert lowest["nil_with_top_spade"] == pytest.approx((1, 0.7225, 1, 10), abs=1e-4)
    assert highest["nil_with_top_spade"] == pytest.approx((0, 0, 0.2775, 10), abs=1e-4)
    assert list(lowest) == list(MISTAKE_KINDS)


def test_rates_omit_impossible_kinds_and_reject_an_invalid_count():
    rates = measure_mistake_rates("normal", rules=Rules(mirrors=True), positions=1)
    assert set(rates) == NIL_PLAY_KINDS
    with pytest.raises(SpadesError, match="positions must be an integer"):
        measure_mistake_rates("normal", positions=0)
