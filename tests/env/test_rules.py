"""A worked example of every rule. Those that only change a score are in test_scoring.py."""

import numpy as np
import pytest

from spades_env import PRESETS, Rules, SpadesError
from spades_env.engine.cards import format_cards
from tests.env.helpers import ACTIONS, apply_actions, create_dealt_env, get_view, is_over, start_env


def get_legal_actions(env):
    return get_view(env)["legal"]


def test_ruff_breaks_spades():
    env = apply_actions(create_dealt_env("2C 3C 2S | 3S 4S 2D | 4C 5C 6C | 7C 8C 9C"), "1 1 1 1")
    assert get_legal_actions(env) == ["2C", "3C"]
    assert get_legal_actions(apply_actions(env, "2C")) == ["2D", "3S", "4S"]
    assert get_legal_actions(apply_actions(env, "3S 4C 7C")) == ["2D", "4S"]


def test_forced_spade_lead_does_not_break_spades():
    env = create_dealt_env("2S 3S 4S | AS KS 2D | 4C 5C 5S | 7C 8C 9C")
    apply_actions(env, "1 1 1 1 2S AS 5S 7C")
    assert get_legal_actions(env) == ["2D"]


def test_unrestricted_spade_lead_shows_no_void():
    env = create_dealt_env("2C 2S | 3C 3S | 4C 4S | 5C 5S", spade_lead="any")
    assert get_legal_actions(apply_actions(env, "1 1 1 1")) == ["2C", "2S"]
    assert not apply_actions(env, "2S").games["table"]["void_masks"].any()


@pytest.mark.parametrize(
    ("settings", "scores", "face_down"),
    [
        ({}, [0, 99], []),
        ({}, [0, 100], [0, 2]),
        ({"blind_nil_deficit": 30}, [0, 29], []),
        ({"blind_nil_deficit": 30}, [0, 30], [0, 2]),
        ({"blind_nil": "off"}, [0, 300], []),
        ({"nil": False}, [0, 300], []),
        ({"mirrors": True}, [0, 300], []),
        ({"preset": "chicago"}, [0, 0], [0, 1, 2, 3]),
        ({"preset": "cutthroat"}, [50, 150, 51], [0]),
        ({"preset": "six_player"}, [0, 50, 150], [0, 1, 3, 4]),
    ],
)
def test_blind_nil_offer_depends_on_rules_and_scores(settings, scores, face_down):
    env = start_env(options={"scores": scores}, **settings)
    assert [
        seat for seat, agent in enumerate(env.agents) if not env.view(agent)["hand"]
    ] == face_down


@pytest.mark.parametrize(("choice", "turn"), [("look", "player_0"), ("blind_nil", "player_1")])
def test_look_and_blind_nil_reveal_hand(choice, turn):
    env = create_dealt_env("2C | 3C | 4C | 5C", blind_nil="always")
    assert get_legal_actions(env) == ["blind_nil", "look"]
    apply_actions(env, choice)
    assert [env.view(agent)["hand"] for agent in env.agents] == [["2C"], [], [], []]
    assert env.agent_selection == turn


def test_contract_has_no_upper_limit():
    assert get_legal_actions(apply_actions(start_env(nil=False), "13 13")) == list(range(1, 14))


def test_min_team_bid_restricts_second_partner():
    env = start_env(min_team_bid=4)
    assert get_legal_actions(apply_actions(env, "1 4")) == list(range(3, 14))
    assert get_legal_actions(apply_actions(env, "3")) == ["nil", *range(1, 14)]
    env = start_env(min_team_bid=4, blind_nil="always")
    assert get_legal_actions(apply_actions(env, "blind_nil look 4")) == ["look"]
    assert get_legal_actions(apply_actions(env, "look 4")) == ["blind_nil", "look"]


@pytest.mark.parametrize(
    ("boston_wins", "bids", "won"),
    [(True, "1 1 1 1", 1), (True, "1 1 nil 1", 0), (True, "2 1 1 1", 0), (False, "1 1 1 1", 0)],
)
def test_boston_wins_game_when_bid_and_made(boston_wins, bids, won):
    hands = "AC KC | 2C 3C | 4C 5C | 6C 7C"
    env = create_dealt_env(hands, [0, 400], boston_wins=boston_wins, blind_nil="off", reward="win")
    apply_actions(env, f"{bids} AC 2C 4C 6C KC 3C 5C 7C")
    assert (is_over(env), env.rewards["player_0"]) == (won, won)


@pytest.mark.parametrize(
    ("settings", "hands", "winner"),
    [
        ({}, "3H | AC | AD | 2H", 0),
        ({}, "AH | 2S | AS | 3S", 2),
        ({"deuce_high": True}, "AH | 2S | AS | 3S", 1),
        ({"jokers": True}, "AH | LJ | AS | 3S", 1),
        ({"jokers": True}, "AS | LJ | BJ | 2S", 2),
        ({"jokers": True, "deuce_high": True}, "AS | 2S | 3S | LJ", 3),
    ],
)
def test_trick_goes_to_strongest_card(settings, hands, winner):
    env = create_dealt_env(hands, episode="hand", **settings)
    apply_actions(env, "1 1 1 1 " + hands.replace("|", ""))
    assert get_view(env)["tricks"].index(1) == winner


def test_jokers_are_spades():
    env = apply_actions(create_dealt_env("BJ 3C | LJ 4C | 5C 6C | 7C 8C", jokers=True), "1 1 1 1")
    assert get_legal_actions(env) == ["3C"]
    env = create_dealt_env("AS KS | LJ 4C | 5C 6C | 7C 8C", jokers=True)
    apply_actions(env, "1 1 1 1 AS")
    assert get_legal_actions(env) == ["LJ"]


@pytest.mark.parametrize(
    ("settings", "missing"),
    [
        ({"jokers": True}, {"2C", "2D"}),
        ({"preset": "cutthroat"}, {"2C", "LJ", "BJ"}),
        ({"preset": "cutthroat", "jokers": True}, {"2C", "2D", "2H"}),
    ],
)
def test_deck_omits_replaced_twos(settings, missing):
    env = start_env(**settings)
    held = [card for agent in env.agents for card in env.view(agent)["hand"]]
    assert sorted(held) == sorted({*ACTIONS[:52], "LJ", "BJ"} - missing)


def test_blind_nil_passes_are_ordered_and_private():
    env = create_dealt_env("AS KS | AH KH | 2C 3C | 2D 3D", blind_nil="always", blind_nil_pass=True)
    apply_actions(env, "blind_nil blind_nil look 1 look 1 AS KS")
    assert get_legal_actions(env) == ["2C", "3C", "KS", "AS"]
    apply_actions(env, "2C KS")
    bidder_view, opponent_view = env.view("player_0"), get_view(env)
    assert (bidder_view["given"], bidder_view["received"]) == (["AS", "KS"], ["2C", "KS"])
    assert opponent_view["seat"] == 1
    assert not {"given", "received"} & opponent_view.keys()
    assert get_legal_actions(apply_actions(env, "AH KH 2D 3D")) == ["2C"]


def test_mirrors_forces_spade_count_bid():
    env = create_dealt_env("2S LJ | 3C 4C | 3S 5C | 6C 7C", mirrors=True, jokers=True)
    legal_bids = [get_legal_actions(apply_actions(env, bid)) for bid in ("", "2", "nil")]
    assert legal_bids == [[2], ["nil"], [1]]


@pytest.mark.parametrize(
    ("settings", "sizes"),
    [
        ({"preset": "ten_trick"}, [10] * 4),
        ({"preset": "cutthroat"}, [17] * 3),
        ({"preset": "cutthroat", "hand_size": 13}, [13] * 3),
        ({"preset": "six_player"}, [8] * 6),
    ],
)
def test_highest_bid_equals_hand_size(settings, sizes):
    env = start_env(**settings)
    assert [len(env.view(agent)["hand"]) for agent in env.agents] == sizes
    assert get_legal_actions(env) == ["nil", *range(1, sizes[0] + 1)]


def test_two_player_draw_keeps_or_discards_offer():
    env = start_env(options={"stock": ACTIONS[:52], "dealer": 0}, preset="two_player")
    assert (get_view(env)["seat"], get_view(env)["offer"]) == (1, "2C")
    apply_actions(env, "keep discard")
    cards_by_seat = [(view["hand"], view["discarded"]) for view in map(env.view, env.agents)]
    assert cards_by_seat == [(["5C"], ["4C"]), (["2C"], ["3C"])]
    apply_actions(env, "keep " * 24)
    view = get_view(env)
    assert (view["seat"], len(view["hand"]), view["legal"][0]) == (1, 13, "nil")


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"preset": "cutthroat", "double_nil": True}, "double_nil needs partners"),
        ({"preset": "two_player", "min_team_bid": 4}, "min_team_bid needs partners"),
        ({"mirrors": True, "min_team_bid": 4}, "excludes min_team_bid"),
        ({"mirrors": True, "nil": False}, "mirrors needs nil"),
        ({"preset": "chicago", "nil": False}, "double_nil needs nil"),
        ({"blind_nil_pass": True, "blind_nil": "off"}, "needs a game with Blind Nil"),
        ({"preset": "six_player", "ten_for_two_hundred": True}, "the hand has 8"),
        ({"nil": False, "nil_points": 50}, "nil_points needs nil"),
        ({"nil": False, "failed_nil_tricks": "contract"}, "failed_nil_tricks needs nil"),
        ({"mirrors": True, "blind_nil_points": 50}, "blind_nil_points needs a game with Blind Nil"),
        ({"players": 2, "blind_nil_deficit": 50}, "blind_nil_deficit needs a game with Blind Nil"),
        ({"failed_nil_tricks": "bag"}, "failed_nil_tricks: .*'bags', 'contract' or 'ignored'"),
        ({"spade_lead": True}, "spade_lead: .*'broken' or 'any'"),
        *(
            ({"losing_score": value}, f'^losing_score: .* to -1, or "off", not {value!r}$')
            for value in (0, 200, -1.5, False, None, "never")
        ),
        ({"hand_size": 14}, "at most 13"),
        ({"targte": 300}, "did you mean 'target'"),
        ({"preset": "chicgo"}, "did you mean 'chicago'"),
        ({"target": 0}, "target: .* greater than 0"),
        ({"target": True}, "target: expected a number"),
        ({"players": 5}, "players"),
        ({"reward": "tricks"}, "reward: .*'margin'"),
        ({"render_mode": "rgb"}, "unknown render_mode"),
    ],
)
def test_invalid_settings_raise_with_reason(settings, reason):
    with pytest.raises(SpadesError, match=reason):
        start_env(**settings)


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("nil_points", 10, 500),
        ("blind_nil_points", 10, 500),
        ("blind_nil_deficit", 1, 1000),
        ("bag_limit", 1, 20),
        ("bag_penalty_points", 1, 500),
        ("losing_score", -50_000, -1),
    ],
)
def test_scoring_setting_is_limited_to_its_range(name, low, high):
    for value in (low, high):
        assert getattr(Rules.from_record(Rules.parse({name: value}).to_record()), name) == value
    for value in (low - 1, high + 1):
        with pytest.raises(SpadesError, match=f"^{name}: .*, not {value}$"):
            Rules.parse({name: value})


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("losing_score", "OFF", "off"),
        ("losing_score", np.int64(-150), -150),
        ("losing_score", -150.0, -150),
        ("losing_score", "-150", -150),
        ("failed_nil_tricks", "Contract", "contract"),
        ("spade_lead", "ANY", "any"),
    ],
)
def test_scoring_setting_is_normalized(name, value, expected):
    assert repr(Rules.parse({name: value}).to_compact_dict()[name]) == repr(expected)


def test_parse_accepts_any_case_and_numpy_scalars():
    raw_settings = {
        "preset": "Cutthroat",
        "blind_nil": "OFF",
        "target": np.int64(300),
        "nil": np.True_,
    }
    assert Rules.parse(raw_settings) == Rules(players=3, blind_nil="off", target=300)
    assert Rules.parse({"players": np.int64(6)}) == Rules(players=6)


@pytest.mark.parametrize("preset", PRESETS)
def test_compact_dict_round_trips(preset):
    rules = Rules.parse({"preset": preset, "jokers": True})
    assert Rules.parse(rules.to_compact_dict()) == rules
    assert len(format_cards(rules.deck)) == 52 - (preset == "cutthroat")
