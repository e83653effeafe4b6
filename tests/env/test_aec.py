"""The PettingZoo environment: API conformance, errors, copying and reset options."""

import copy
import pickle
import random
import subprocess
import sys
from itertools import islice
from operator import itemgetter

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, bombardment_test, seed_test
from pettingzoo.utils import turn_based_aec_to_parallel

import spades_env
from spades_env import IllegalActionError, SpadesError, spades_v0
from tests.env.helpers import (
    ACTIONS,
    apply_actions,
    create_dealt_env,
    for_each_game,
    get_view,
    iter_random_actions,
    sample_action,
    start_env,
)

HANDS = "2H 2C 2S | 3H 3C 3S | 4H 4C 4S | 5H 5C 5S"


@for_each_game
@pytest.mark.filterwarnings("ignore::UserWarning")  # api_test warns about any dict observation.
def test_env_passes_pettingzoo_suite(rule_settings, monkeypatch):
    # In PettingZoo 1.28, bombardment_test asks its first observation for a shape, and so crashes on
    # any env with a mask. Unwrap that one observation, as api_test does.
    monkeypatch.setitem(bombardment_test.__globals__, "copy", itemgetter("observation"))
    api_test(spades_env.env(**rule_settings), num_cycles=200)
    seed_test(lambda: spades_env.env(**rule_settings))
    bombardment_test(spades_env.env(**rule_settings), cycles=50)


def test_env_is_registered():
    assert pettingzoo.make("aec", "spades-v0", target=300).unwrapped.rules.target == 300
    assert isinstance(spades_v0.env().unwrapped, spades_v0.raw_env)


def test_import_does_not_load_torch():
    check = "import sys, spades_env; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_last_before_reset_raises():
    with pytest.raises(AttributeError, match="before reset"):
        spades_env.env().last()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_mid_hand_copy_continues_identically_and_independently(clone):
    def play_to_end(env):
        states = [env.state().tolist() for _ in iter_random_actions(env.unwrapped)]
        env.reset()
        return states, env.state().tolist()

    env = spades_env.env(preset="chicago", jokers=True)
    env.reset(seed=1)
    list(islice(iter_random_actions(env.unwrapped), 20))
    env_copy = clone(env)
    assert play_to_end(env) == play_to_end(env_copy)


def test_seeded_reset_keeps_rules_and_clears_state():
    settings = {"preset": "chicago", "target": 300, "bag_penalty": False, "blind_nil_pass": True}
    env = start_env(1, {"scores": [50, 70], "tiebreak": True}, **settings)
    list(iter_random_actions(env))
    env.reset(seed=2)
    assert env.state().tolist() == start_env(2, **settings).state().tolist()
    assert get_view(env)["rules"] == {
        **{"target": 300, "nil": True, "blind_nil": "always", "bag_penalty": False},
        **{"double_nil": True, "blind_nil_pass": True},
    }


@for_each_game
def test_rewards_and_last_sum_to_scores(rule_settings):
    env, rng = spades_env.env(reward="points", **rule_settings), random.Random(0)
    env.reset(seed=3)
    by_rewards, by_last = dict.fromkeys(env.agents, 0), dict.fromkeys(env.agents, 0)
    for agent in env.agent_iter():
        _, reward, terminated, truncated, _ = env.last()
        by_last[agent] += reward
        env.step(None if terminated or truncated else sample_action(env, rng))
        for other, reward in env.rewards.items():
            by_rewards[other] += reward
    scores = env.unwrapped.view("player_0")["scores"]
    assert any(scores)
    assert list(by_rewards.values()) == list(by_last.values()) == (scores * 2)[: len(by_last)]


def test_returned_values_are_not_overwritten():
    env = start_env()
    outputs = [env.observe(env.agent_selection), env.state(), get_view(env), env.rewards]
    copies = copy.deepcopy(outputs)
    list(iter_random_actions(env))
    env.reset()
    np.testing.assert_equal(outputs, copies)


@pytest.mark.parametrize(
    ("settings", "history", "action", "reason"),
    [
        ({}, "1 1 1 1 2H", "3C", "player_1: .*3C.* must follow hearts"),
        ({}, "1 1 1 1", "2S", "spades are not broken"),
        ({}, "1 1 1 1", "AH", "not in the hand"),
        ({}, "1 1 1 1", "BJ", "not in the hand"),
        ({}, "1 1 1 1", "nil", "must play a card"),
        ({}, "", "2H", "must bid from Nil to 3"),
        ({}, "", "4", "must bid from Nil to 3"),
        ({}, "", "blind_nil", "not on offer"),
        ({"nil": False}, "", "nil", "Nil is off"),
        ({"mirrors": True}, "", "2", "number of spades held, 1"),
        ({"min_team_bid": 3}, "1 1", "1", "from 2 to 3, to reach the team's 3"),
        ({"blind_nil": "always"}, "", "1", "between Blind Nil and looking"),
        ({"blind_nil": "always"}, "look", "blind_nil", "cards are face up"),
    ],
)
def test_illegal_action_raises_with_reason_and_keeps_state(settings, history, action, reason):
    env = apply_actions(create_dealt_env(HANDS, **settings), history)
    game_bytes, agent = env.games.tobytes(), env.agent_selection
    with pytest.raises(IllegalActionError, match=reason):
        apply_actions(env, action)
    assert (env.games.tobytes(), env.agent_selection) == (game_bytes, agent)


@pytest.mark.parametrize("action", [-1, 76, 2**40, -(2**63), 2**70, 53.0, "3", None, [53]])
def test_malformed_action_raises_illegal_action_error(action):
    with pytest.raises(IllegalActionError):
        start_env().step(action)


@for_each_game
def test_masked_actions_are_rejected(rule_settings):
    env = start_env(episode="hand", **rule_settings)
    for _ in iter_random_actions(env):
        mask, before = env.observe(env.agent_selection)["action_mask"], env.games.tobytes()
        for action in set(range(len(ACTIONS))) - set(np.flatnonzero(mask)):
            with pytest.raises(IllegalActionError):
                env.step(action)
        assert env.games.tobytes() == before


def test_reset_options_set_first_hand():
    deal = [["10h", "2c"], [1, np.int64(2)], ["AS", "KS"], ["2D", "3D"]]
    options = {"deal": deal, "dealer": 3, "scores": [142, 87], "bags": [2, 7]}
    env = start_env(options=options, hand_size=2)
    hands = [env.view(agent)["hand"] for agent in env.agents]
    assert hands == [["2C", "TH"], ["3C", "4C"], ["KS", "AS"], ["2D", "3D"]]
    expected = {"seat": 0, "dealer": 3, "scores": [142, 87], "bags": [2, 7]}
    assert expected.items() <= get_view(env).items()


def test_reset_options_accept_arrays():
    options = {"deal": np.arange(52).reshape(4, 13), "scores": np.array([5, 6]), "bags": (5, 6)}
    view_3 = start_env(options=options).view("player_3")
    assert (view_3["hand"], view_3["scores"], view_3["bags"]) == (ACTIONS[39:52], [5, 6], [5, 6])


def test_unknown_reset_option_warns():
    with pytest.warns(UserWarning, match="'colour'"):
        assert get_view(start_env(options={"colour": "red", "dealer": 1}))["dealer"] == 1


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"options": {"dealer": 4}}, "no seat 4"),
        ({"options": {"scores": [1, 2, 3]}}, "expected 2 numbers"),
        ({"options": {"scores": [10**12, 0]}}, "scores.0"),
        ({"options": {"bags": [10, 0]}}, "less than bag_limit=10"),
        ({"options": {"deal": [["2C"], ["3C"]]}}, "expected 4 hands of 1"),
        ({"options": {"deal": [["2C"], ["2C"], ["3C"], ["4C"]]}}, "2C appears twice"),
        ({"options": {"deal": [["2C"], ["BJ"], ["3C"], ["4C"]]}}, "not a card of this game"),
        ({"options": {"deal": [[0], [1], [2], [99]]}}, "no card 99"),
        ({"options": {"stock": ACTIONS[:52]}}, "only the two-player game"),
        ({"seed": -1}, "seed must be a non-negative integer"),
    ],
)
def test_invalid_reset_raises_and_keeps_state(arguments, reason):
    env = apply_actions(start_env(hand_size=1), "1")
    before = env.games.tobytes()
    with pytest.raises(SpadesError, match=reason):
        env.reset(**arguments)
    assert env.games.tobytes() == before


def test_stored_infos_are_not_overwritten():
    env = turn_based_aec_to_parallel(spades_env.env())
    env.reset(options={"dealer": 3})
    infos = [env.step({f"player_{seat}": 55})[-1] for seat in range(3)]
    active_agents = [info["player_0"]["active_agent"] for info in infos]
    assert active_agents == ["player_1", "player_2", "player_3"]
