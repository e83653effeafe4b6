"""Full games through the API, under every preset and house rule."""

import json
import re

import pytest

from spades_app.table.game import FinishedHand, TableGame
from spades_app.table.outcome import describe_outcome
from spades_app.table.score_sheet import build_score_sheet
from spades_env.engine.cards import CARD_NAMES, format_cards
from spades_env.engine.scoring import finish_hand
from spades_env.rules import PRESETS, Rules
from tests.app.table.api_client import is_hand_over, is_human_card_turn, select_blind_nil

RULE_SETTINGS = [{"preset": preset} for preset in PRESETS] + [
    {"jokers": True, "deuce_high": True, "blind_nil": "always", "blind_nil_pass": True},
    {"min_team_bid": 4, "ten_for_two_hundred": True, "boston_wins": True, "bag_penalty": False},
    {"players": 3, "hand_size": 5, "jokers": True, "nil": False},
    {"nil_points": 30, "bag_limit": 1, "failed_nil_tricks": "contract", "spade_lead": "any"},
]


def find_card_names(document):
    return set(re.findall(r'"([2-9TJQKA][CDHS]|[BL]J)"', json.dumps(document)))


def get_visible_cards(game, phase):
    """Computed from the full game state, independently of the view that the server uses."""
    table = game["table"]
    hand = 0 if table["face_down"][0] else game["hands"][0]
    visible_cards = set(format_cards(int(hand | table["played"] | game["discarded"][0])))
    visible_cards |= {CARD_NAMES[card] for card in game["given"][0] if card >= 0}
    if phase == "drawing" and table["turn"] == 0:
        visible_cards.add(CARD_NAMES[game["stock"][2 * table["draws"]]])
    return visible_cards


@pytest.mark.parametrize(
    "rules", RULE_SETTINGS, ids=lambda rules: rules.get("preset") or "+".join(rules)
)
def test_full_game_has_consistent_scores_and_no_hidden_cards(create_client, rules):
    seed = 7_654_321_987
    client = create_client(rules | {"target": 60}, seed=seed)
    phases, state = set(), client.state
    while True:
        visible_cards = get_visible_cards(client.session.game.state, state["phase"])
        assert find_card_names(state) == visible_cards
        assert str(seed) not in json.dumps(state)
        if is_hand_over(state):
            review = client.fetch_json("review")
            assert find_card_names(review) <= visible_cards
            for seat, hand in enumerate(review["hands"]):
                assert len(hand) == state["rules"]["hand_size"]
                trick_count = sum(trick["winner"] == seat for trick in review["tricks"])
                assert trick_count == state["view"]["tricks"][seat]
        if state["outcome"]:
            break
        phases.add(state["phase"])
        state = client.step(select_blind_nil if rules.get("blind_nil_pass") else None)

    assert ("passing" in phases) == state["rules"]["blind_nil_pass"]
    assert ("drawing" in phases) == (state["rules"]["players"] == 2)
    scores = state["view"]["scores"]
    for side, entries in enumerate(zip(*state["sheet"], strict=True)):
        assert sum(line["points"] for entry in entries for line in entry["lines"]) == scores[side]
    assert state["outcome"]["won"] == (scores[0] == max(scores))
    assert client.post_request("deal").status_code == 400


def test_face_down_cards_are_hidden_until_look(create_client):
    client = create_client({"blind_nil": "always"})
    state = client.step_until(lambda state: state["turn"] == 0)
    assert state["view"]["legal"] == ["blind_nil", "look"]
    assert not find_card_names(state)
    reasons = {
        client.post_request("move", action=card).text.split(":")[-1] for card in CARD_NAMES[:52]
    }
    assert len(reasons) == 1
    assert len(find_card_names(client.update_state("move", action="look"))) == 13


def test_hint_changes_no_state_and_matches_review(create_client):
    client = create_client({})
    state = client.step_until(is_human_card_turn)
    assert client.fetch_json("hint")["action"] in state["view"]["legal"]
    assert client.reload_state() == state
    client.step_until(is_hand_over)
    review = client.fetch_json("review")
    assert review["choice_count"] > 5
    assert review["differences"] == []


def create_scored_game(bids, tricks, bags=0, **settings):
    """A game with one finished hand, which had these bids and tricks."""
    game = TableGame(Rules.parse(settings), seed=1)
    table = game.table
    table["bids"][:4], table["tricks"][:4], table["bags"][0] = bids, tricks, bags
    finish_hand(game.state, game.table)
    table["bags"][0] = bags
    game.finished_hands.append(
        FinishedHand(table, table["bags"].tolist(), game.state["points"].tolist())
    )
    return game


@pytest.mark.parametrize(
    ("bids", "tricks", "settings", "expected_lines"),
    [
        ((4, 3), (3, 3), {}, {"Bid 7, took 6: set": -70}),
        ((2, 3), (4, 5), {}, {"Bid 5, took 9": 50, "4 bags": 4, "Penalty at 12 bags": -100}),
        ((0, 4), (1, 4), {}, {"Bid 4, took 4": 40, "Your Nil failed, took 1": -100, "1 bag": 1}),
        (
            (0, 4),
            (1, 3),
            {"nil_points": 50, "failed_nil_tricks": "contract"},
            {"Bid 4, took 4": 40, "Your Nil failed, took 1": -50},
        ),
        (
            (0, 4),
            (2, 5),
            {"failed_nil_tricks": "ignored", "bag_limit": 9, "bag_penalty_points": 30},
            {
                "Bid 4, took 5": 40,
                "Your Nil failed, took 2": -100,
                "1 bag": 1,
                "Penalty at 9 bags": -30,
            },
        ),
        (
            (5, 5),
            (5, 5),
            {"ten_for_two_hundred": True},
            {"Bid 10, took 10: ten for two hundred": 200},
        ),
        (
            (0, 0),
            (0, 1),
            {"double_nil": True},
            {
                "Your Nil made": 100,
                "June’s Nil failed, took 1": -100,
                "Double Nil pays only if both are made": -100,
                "1 bag": 1,
            },
        ),
    ],
)
def test_score_sheet_itemises_points(bids, tricks, settings, expected_lines):
    game = create_scored_game(
        [bids[0], 1, bids[1], 1], [tricks[0], 13 - sum(tricks), tricks[1], 0], 8, **settings
    )
    entry = build_score_sheet(game)[0][0]
    assert {line["text"]: line["points"] for line in entry["lines"]} == expected_lines
    assert entry["points"] == sum(expected_lines.values())


@pytest.mark.parametrize(
    ("bids", "tricks", "settings", "headline", "reason"),
    [
        ([3, 3, 3, 3], [3, 3, 4, 3], {"target": 60}, "You & June win", "reached 60"),
        ([13, 1, 13, 1], [3, 3, 4, 3], {}, "Rose & Hank win", "You & June sank to −200"),
        ([9, 1, 1, 1], [3, 3, 4, 3], {"losing_score": -75}, "Rose & Hank win", "sank to −75"),
        ([7, 1, 6, 1], [9, 0, 4, 0], {"boston_wins": True}, "You & June win", "A Boston"),
    ],
)
def test_outcome_names_winner_and_reason(bids, tricks, settings, headline, reason):
    outcome = describe_outcome(create_scored_game(bids, tricks, **settings))
    assert outcome["headline"] == headline
    assert reason in outcome["reason"]
