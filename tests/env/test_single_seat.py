"""The Gymnasium environment."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from spades_agents.bots import BOTS
from spades_agents.single_seat import single_seat_env
from spades_env import IllegalActionError, SingleSeatEnv, SpadesError
from spades_env.envs.random_policy import select_random_actions
from tests.env.helpers import for_each_game


def run_episode(env, seed):
    """Play the first legal action throughout an episode, and return the rewards."""
    env.reset(seed=seed)
    rewards, is_done = [], False
    while not is_done:
        _, reward, terminated, truncated, _ = env.step(env.action_masks().argmax())
        rewards.append(reward)
        is_done = terminated or truncated
    return rewards


@for_each_game
@pytest.mark.filterwarnings("error")
def test_env_passes_gymnasium_checker(rule_settings):
    check_env(gymnasium.make("Spades-v0", on_illegal="forfeit", **rule_settings).unwrapped)


@pytest.mark.filterwarnings("error")
def test_env_with_named_agents_passes_gymnasium_checker():
    name = "spades_agents.single_seat:SpadesWithAgents-v0"
    check_env(gymnasium.make(name, opponent="random", on_illegal="forfeit").unwrapped)


@for_each_game
def test_rewards_sum_to_score(rule_settings):
    env = SingleSeatEnv(seat=1, reward="points", **rule_settings)
    rewards = run_episode(env, seed=1)
    assert sum(rewards) == env.view()["scores"][1] != 0


def test_seed_determines_deals_and_other_seats():
    env = SingleSeatEnv()
    first, other, repeated = (env.view() for seed in (1, 2, 1) if run_episode(env, seed))
    assert first == repeated != other


def test_policies_act_only_for_their_seats():
    seats_by_role = {"opponent": set(), "partner": set()}

    def create_policy(role):
        def act(info_states, seeds):
            seats_by_role[role].update(info_states["seat"].tolist())
            return select_random_actions(info_states, seeds)

        return act

    env = SingleSeatEnv(create_policy("opponent"), create_policy("partner"), 4, preset="six_player")
    run_episode(env, seed=0)
    assert seats_by_role == {"opponent": {0, 2, 3, 5}, "partner": {1}}


def test_agent_name_and_instance_are_equivalent():
    by_name, by_agent = single_seat_env("random"), single_seat_env(BOTS["random"]())
    assert run_episode(by_name, seed=3) == run_episode(by_agent, seed=3)


def test_illegal_action_raises_and_episode_continues():
    env = SingleSeatEnv()
    env.reset(seed=0)
    with pytest.raises(IllegalActionError, match="must bid"):
        env.step(0)
    env.step(53)
    assert env.view()["bids"][0] == 1


@pytest.mark.parametrize(("reward", "penalty"), [("margin", -1000), ("win", -1)])
def test_illegal_action_forfeits_episode(reward, penalty):
    env = SingleSeatEnv(on_illegal="forfeit", reward=reward)
    env.reset(seed=0)
    _, *outcome, info = env.step(np.int64(0))
    assert outcome == [penalty, True, False]
    assert "must bid" in info["illegal"]
    with pytest.raises(SpadesError, match="reset"):
        env.step(53)


def test_opponent_illegal_action_raises_without_forfeit():
    env = SingleSeatEnv(lambda info_states, seeds: [0], on_illegal="forfeit")
    env.reset(options={"dealer": 3})
    with pytest.raises(IllegalActionError, match="player_1"):
        env.step(53)


@pytest.mark.parametrize(
    ("create_env", "arguments", "reason"),
    [
        (SingleSeatEnv, {"seat": 4}, "no seat 4"),
        (SingleSeatEnv, {"on_illegal": "forfiet"}, "did you mean 'forfeit'"),
        (SingleSeatEnv, {"opponent": "normal"}, "single_seat_env takes agents"),
        (single_seat_env, {"opponent": "nromal"}, "did you mean 'normal'"),
        (single_seat_env, {"opponent": "random", "partner": "random", "players": 3}, "no partners"),
    ],
)
def test_invalid_arguments_raise(create_env, arguments, reason):
    with pytest.raises(SpadesError, match=reason):
        create_env(**arguments)
