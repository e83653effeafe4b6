"""The observation encodes the view's values at the layout's offsets."""

import numpy as np
import pytest

from spades_env import Layout, Rules, SpadesError
from spades_env.knowledge import knowledge_of
from tests.env.helpers import ACTIONS, SCORING, for_each_game, iter_random_actions, start_env
from tests.env.reference import SCORING_DEFAULTS, build_rules

CARDS = [*ACTIONS[:52], "LJ", "BJ"]
FLAGS = "double_nil ten_for_two_hundred boston_wins jokers deuce_high blind_nil_pass mirrors"


def test_standard_layout_matches_checkpoint_format():
    layout = Layout(Rules())
    assert (layout.size, layout.action_count) == (468, 68)
    assert {name: field[:2] for name, field in layout.fields.items()} == {
        "hand": (0, (52,)),
        "played": (52, (4, 52)),
        "order": (260, (52,)),
        "trick": (312, (52,)),
        "bids": (364, (4, 15)),
        "tricks": (424, (4,)),
        "seat": (428, (4,)),
        "dealer": (432, (4,)),
        "scores": (436, (2, 5)),
        "bags": (446, (2,)),
        "tiebreak": (448, (1,)),
        "target": (449, (5,)),
        "nil": (454, (1,)),
        "blind_nil": (455, (3,)),
        "bag_penalty": (458, (1,)),
        "hand_size": (459, (1,)),
        "min_team_bid": (460, (1,)),
        "house_rules": (461, (7,)),
    }


def compute_expected_fields(view, all_rules=False):
    """Compute each field from `view` alone, as the documentation specifies it."""
    rules, observer_seat = build_rules(**view["rules"]), view["seat"]
    deck = CARDS[: 54 if rules.jokers else 52]
    if all_rules and rules.jokers:
        deck = [{"2C": "LJ", "2D": "BJ"}.get(card, card) for card in CARDS[:52]]
    numbers = [getattr(rules, name) for name in list(SCORING_DEFAULTS)[:6]]
    seats = [(observer_seat + step) % rules.players for step in range(rules.players)]
    sides = [seat % len(rules.sides) for seat in seats[: len(rules.sides)]]
    plays = [play["card"] for play in view["plays"]]
    bids = ["nil", *range(1, rules.hand_size + 1), "blind_nil"]

    def encode_cards(names):
        return [names.count(card) for card in deck]

    def encode_digits(number):
        return [np.sign(number) * int(digit) for digit in reversed(f"{abs(number):05}")]

    return {
        "played": [
            encode_cards([play["card"] for play in view["plays"] if play["seat"] == seat])
            for seat in seats
        ],
        "order": [plays.index(card) + 1 if card in plays else 0 for card in deck],
        "trick": encode_cards(plays[len(plays) - len(plays) % rules.players :]),
        "bids": [[view["bids"][seat] == bid for bid in bids] for seat in seats],
        "tricks": [view["tricks"][seat] for seat in seats],
        "seat": [seat == observer_seat for seat in range(rules.players)],
        "dealer": [seat == view["dealer"] for seat in seats],
        "scores": [encode_digits(view["scores"][side]) for side in sides],
        "bags": [view["bags"][side] for side in sides],
        "tiebreak": ["tiebreak" in view],
        "target": encode_digits(rules.target),
        "blind_nil": [rules.blind_nil == mode for mode in ("off", "behind", "always")],
        "house_rules": [getattr(rules, flag) for flag in FLAGS.split()],
        "scoring": [encode_digits(-99_999 if number == "off" else number) for number in numbers],
        "failed_nil_tricks": [["bags", "contract", "ignored"].index(rules.failed_nil_tricks)],
        "spade_lead": [rules.spade_lead == "any"],
        "offer": encode_cards([view.get("offer")]),
        **{
            name: [getattr(rules, name)]
            for name in ("nil", "bag_penalty", "hand_size", "min_team_bid")
        },
        **{
            name: encode_cards(view.get(name, []))
            for name in ("hand", "discarded", "given", "received")
        },
    }


@for_each_game
def test_observation_encodes_view(rule_settings):
    sides = len(build_rules(**rule_settings).sides)
    options = {"scores": [1234, -87, 5][:sides], "bags": [4, 7, 9][:sides], "tiebreak": True}
    env = start_env(1, options, target=2500, episode="hand", **rule_settings)
    for _ in iter_random_actions(env):
        for agent in env.agents:
            observation, view = env.observe(agent), env.view(agent)
            fields = {
                name: values.tolist()
                for name, values in env.layout.split(observation["observation"]).items()
            }
            expected = compute_expected_fields(view)
            assert fields == {name: expected[name] for name in fields}
            legal_actions = np.flatnonzero(observation["action_mask"])
            assert [ACTIONS[action] for action in legal_actions] == view["legal"]
        assert env.state_space.contains(env.state())
    assert env.layout.size < 700


@pytest.mark.parametrize("players", [2, 3, 4, 6])
def test_all_rules_layout_extends_default_layout(players):
    env = start_env(players=players, episode="hand")
    layout = Layout(env.rules, all_rules=True)
    for _ in iter_random_actions(env):
        observations, masks = layout.encode(knowledge_of(env.games))
        expected = env.observe(env.agent_selection)
        assert observations[0, : env.layout.size].tolist() == expected["observation"].tolist()
        assert masks[0].nonzero()[0].tolist() == expected["action_mask"].nonzero()[0].tolist()


@pytest.mark.parametrize(
    "settings",
    [
        {"mirrors": True},
        {"jokers": True, "deuce_high": True, "blind_nil": "always", "blind_nil_pass": True},
        {"players": 2, "jokers": True, "losing_score": "off", "failed_nil_tricks": "contract"},
        {"players": 3, "jokers": True, **SCORING},
        {"players": 6, "blind_nil": "always", "blind_nil_pass": True, **SCORING},
    ],
)
def test_all_rules_layout_encodes_view(settings):
    rules = build_rules(**settings)
    layout = Layout(Rules(players=rules.players), all_rules=True)
    env = start_env(
        2, {"bags": [rules.bag_limit - 1] * len(rules.sides)}, episode="hand", **settings
    )
    space, passed_card_count = layout.build_box_space(), 0
    for _ in iter_random_actions(env, seed=1):
        [observation], [mask] = layout.encode(knowledge_of(env.games))
        view = env.view(env.agent_selection)
        fields = {name: values.tolist() for name, values in layout.split(observation).items()}
        expected = compute_expected_fields(view, all_rules=True)
        assert fields == {name: expected[name] for name in fields}
        assert [ACTIONS[action] for action in np.flatnonzero(mask)] == view["legal"]
        assert space.contains(observation)
        assert env.state_space.contains(env.state())
        passed_card_count += sum(fields.get("given", []))
    assert bool(passed_card_count) == rules.blind_nil_pass


def test_score_below_five_digits_is_clamped():
    env = start_env(options={"scores": [-1_000_000, 0]}, losing_score="off")
    assert (
        env.layout.split(env.observe("player_0")["observation"])["scores"][0].tolist() == [-9] * 5
    )


def test_state_appends_hidden_information():
    env = start_env(preset="chicago", options={"deal": np.arange(52).reshape(4, 13), "dealer": 1})
    public, hands, turn, face_down = np.split(env.state(), 468 + np.cumsum([0, 208, 4]))
    assert public.tolist() == env.observe("player_0")["observation"].tolist()
    assert hands.reshape(4, 52).argmax(0).tolist() == [card // 13 for card in range(52)]
    assert (turn.tolist(), face_down.tolist()) == ([0, 0, 1, 0], [1, 1, 1, 1])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"preset": "six_player"}, "players=4, but state 1 has players=6"),
        ({"hand_size": 10}, "hand_size=13, but state 1 has hand_size=10"),
        ({"jokers": True}, "jokers=False, but state 1 has jokers=True"),
        ({"blind_nil_pass": True}, "blind_nil_pass=False, but state 1 has blind_nil_pass=True"),
        ({"bag_limit": 5}, "bag_limit=10, but state 1 has bag_limit=5"),
    ],
)
def test_layout_rejects_incompatible_rules(settings, message):
    layout, games = Layout(Rules()), np.repeat(start_env().games, 2)
    games[1] = start_env(**settings).games[0]
    with pytest.raises(SpadesError, match=f"^Layout has {message}$"):
        layout.encode(knowledge_of(games))
    with pytest.raises(SpadesError, match=f"^Layout has {message}$"):
        layout.observe(games, np.zeros(2, np.int8))
