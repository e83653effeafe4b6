"""Hand scores, the end of the game and rewards, on worked examples."""

import pytest

from spades_env import Rules
from spades_env.engine.dealing import create_games
from spades_env.engine.scoring import finish_hand
from tests.env.helpers import (
    apply_actions,
    create_dealt_env,
    get_view,
    is_over,
    iter_random_actions,
    start_env,
)
from tests.env.reference import build_rules, score_side

NIL, BLIND = "nil", "blind_nil"
STANDARD_CASES = [
    # bids, tricks, bags before, points, bags after
    ((4, 3), (2, 7), 0, +72, 2),
    ((4, 3), (3, 3), 5, -70, 5),
    ((2, 3), (4, 5), 8, -46, 2),
    ((NIL, 4), (0, 5), 0, +141, 1),
    ((NIL, 4), (0, 3), 0, +60, 0),
    ((NIL, 4), (2, 4), 0, -58, 2),
    ((NIL, 4), (1, 3), 0, -140, 0),
    ((NIL, NIL), (0, 2), 0, +2, 2),
    ((BLIND, 5), (0, 5), 0, +250, 0),
    ((1, 1), (6, 7), 9, -169, 0),
    ((7, 6), (9, 4), 0, +130, 0),
]
HOUSE_RULE_CASES = [
    ({"bag_penalty": False}, (1, 1), (6, 7), 0, +31, 0),
    ({"double_nil": True}, (NIL, NIL), (0, 0), 0, +200, 0),
    ({"double_nil": True}, (NIL, NIL), (0, 2), 0, -98, 2),
    ({"double_nil": True}, (BLIND, NIL), (0, 1), 0, -99, 1),
    ({"double_nil": True}, (BLIND, NIL), (1, 1), 0, -298, 2),
    ({"double_nil": True}, (NIL, 4), (0, 3), 0, +60, 0),
    ({"ten_for_two_hundred": True}, (5, 5), (6, 5), 0, +201, 1),
    ({"ten_for_two_hundred": True}, (6, 6), (6, 6), 0, +200, 0),
    ({"ten_for_two_hundred": True}, (5, 5), (4, 5), 0, -100, 0),
    ({"ten_for_two_hundred": True}, (5, 4), (5, 5), 0, +91, 1),
]
SCORING_SETTING_CASES = [
    ({"nil_points": 50}, (NIL, 4), (0, 5), 0, +91, 1),
    ({"bag_limit": 5, "bag_penalty_points": 50}, (2, 3), (4, 3), 4, +2, 1),
    ({"failed_nil_tricks": "contract"}, (NIL, 4), (1, 3), 0, -60, 0),
    ({"failed_nil_tricks": "contract"}, (NIL, 4), (2, 4), 0, -58, 2),
    ({"failed_nil_tricks": "ignored"}, (NIL, 4), (2, 5), 0, -59, 1),
    ({"failed_nil_tricks": "ignored"}, (NIL, 4), (1, 3), 0, -140, 0),
    ({"failed_nil_tricks": "ignored"}, (NIL, NIL), (0, 2), 9, 0, 9),
    ({"blind_nil_points": 500}, (BLIND, NIL), (1, 0), 0, -399, 1),
    ({"bag_limit": 1, "bag_penalty_points": 500}, (1, 1), (6, 7), 0, -5469, 0),
    ({"bag_limit": 20}, (1, 1), (6, 7), 19, -69, 10),
]

# One card each, so the last seat takes the trick.
THREE_HANDS = "2H | 3H | 4H"
FOUR_HANDS = "2H | 3H | 4H | 5H"
SIX_HANDS = "2H | 3H | 4H | 5H | 6H | 7H"


def play_one_trick(hands, bids, **settings):
    env = create_dealt_env(hands, blind_nil="off", **settings)
    return apply_actions(env, f"{bids} {hands.replace('|', '')}")


@pytest.mark.parametrize(
    ("settings", "bids", "tricks", "bags", "points", "bags_after"),
    [({}, *row) for row in STANDARD_CASES] + HOUSE_RULE_CASES + SCORING_SETTING_CASES,
)
def test_hand_score_matches_example(settings, bids, tricks, bags, points, bags_after):
    game = create_games(Rules.parse(settings).to_record(), [0])[0]
    table = game["table"]
    table["bids"][:4] = 1
    table["bids"][[0, 2]] = [0 if bid in (NIL, BLIND) else bid for bid in bids]
    table["blind"][[0, 2]] = [bid == BLIND for bid in bids]
    table["tricks"][[0, 2]], table["bags"][0] = tricks, bags
    finish_hand(game, game["table"])
    assert (table["scores"][0], table["bags"][0]) == (points, bags_after)
    assert score_side(bids, tricks, bags, build_rules(**settings)) == (points, bags_after)


@pytest.mark.parametrize(
    ("scores", "expected_rewards"),
    [  # team 0 scores 90 and team 1 scores 110
        ([409, 389], [0, 0]),
        ([410, 0], [1, -1]),
        ([420, 410], [-1, 1]),
        ([-290, 0], [-1, 1]),
        ([-289, 0], [0, 0]),
        ([-290, -320], [1, -1]),
        ([420, 400], [0, 0]),
    ],
)
def test_game_ends_at_target_or_losing_score(scores, expected_rewards):
    env = play_one_trick(FOUR_HANDS, "nil nil 1 1", scores=scores, reward="win")
    assert list(env.rewards.values()) == expected_rewards * 2
    assert is_over(env) == any(expected_rewards)


@pytest.mark.parametrize(
    ("losing_score", "scores", "terminated", "tiebreak"),
    [  # team 0 scores 90 and team 1 scores 110
        (-150, [-240, 0], True, False),
        (-150, [-239, 0], False, False),
        (-150, [-240, -260], False, True),
        ("off", [-200_000, 0], False, False),
        ("off", [-400, -420], False, False),
        ("off", [420, 400], False, True),
    ],
)
def test_losing_score_controls_game_end(losing_score, scores, terminated, tiebreak):
    settings = {"scores": scores, "losing_score": losing_score, "max_hands": 1}
    env = play_one_trick(FOUR_HANDS, "nil nil 1 1", **settings)
    assert (env.terminations["player_0"], env.truncations["player_0"]) == (
        terminated,
        not terminated,
    )
    assert get_view(env).get("tiebreak", False) == tiebreak


def test_tied_final_score_starts_tiebreak():
    final_view = get_view(play_one_trick(FOUR_HANDS, "nil nil 1 1", scores=[420, 400]))
    assert (final_view["scores"], final_view["tiebreak"]) == ([510, 510], True)


@pytest.mark.parametrize(("scores", "expected_over"), [([0, 0], True), ([20, 0], False)])
def test_any_lead_ends_tiebreak(scores, expected_over):
    env = play_one_trick(FOUR_HANDS, "nil nil 1 1", scores=scores, tiebreak=True)
    assert is_over(env) == expected_over


@pytest.mark.parametrize(
    ("scores", "expected_rewards"),
    [  # the players score 100, -10 and 10
        ([400, 0, 0], [1, -1, -1]),
        ([0, -190, 100], [-1, -1, 1]),
        ([400, 10, -10], [1, -1, -1]),
        ([400, 0, 490], [0, 0, 0]),
        ([0, -190, 90], [0, 0, 0]),
    ],
)
def test_three_sides_need_unique_highest_score(scores, expected_rewards):
    env = play_one_trick(THREE_HANDS, "nil 1 1", scores=scores, reward="win")
    assert list(env.rewards.values()) == expected_rewards


@pytest.mark.parametrize(
    ("hands", "bids", "settings", "rewards"),
    [
        (FOUR_HANDS, "nil nil 1 1", {"reward": "points"}, [90, 110] * 2),
        (FOUR_HANDS, "nil nil 1 1", {}, [-20, 20] * 2),
        (FOUR_HANDS, "nil nil 1 1", {"reward": "win", "episode": "hand"}, [-1, 1] * 2),
        (THREE_HANDS, "nil 1 1", {"reward": "points"}, [100, -10, 10]),
        (THREE_HANDS, "nil 1 1", {}, [100, -65, -35]),
        (THREE_HANDS, "nil 1 1", {"reward": "win", "episode": "hand"}, [1, -1, -1]),
        (THREE_HANDS, "nil nil 1", {"reward": "win", "episode": "hand"}, [0, 0, -1]),
        (SIX_HANDS, "nil 1 nil nil 1 1", {}, [155, -175, 20] * 2),
    ],
)
def test_rewards_match_example(hands, bids, settings, rewards):
    assert list(play_one_trick(hands, bids, **settings).rewards.values()) == rewards


@pytest.mark.parametrize(
    ("settings", "terminated", "truncated"),
    [({}, False, False), ({"episode": "hand"}, True, False), ({"max_hands": 1}, False, True)],
)
def test_episode_settings_control_termination_and_truncation(settings, terminated, truncated):
    env = play_one_trick(FOUR_HANDS, "nil nil 1 1", **settings)
    assert set(env.terminations.values()) == {terminated}
    assert set(env.truncations.values()) == {truncated}


def test_deals_are_independent_of_actions():
    second_hands = []
    for seed in (1, 2):
        env = start_env(7, blind_nil="off", options={"scores": [10_000, 10_000]}, target=20_000)
        next(
            action for action in iter_random_actions(env, seed) if env.games["hands_played"][0] == 1
        )
        second_hands.append(get_view(env)["hand"])
    assert second_hands[0] == second_hands[1] != get_view(start_env(7))["hand"]
