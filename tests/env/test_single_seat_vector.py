"""The single-seat vector environment, under Gymnasium's wrappers and as an SB3 `VecEnv`."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import vector as wrappers

import spades_env
from spades_agents.evaluation import ObservationAgent
from spades_agents.registry import load_agent
from spades_agents.single_seat import single_seat_env
from spades_env import IllegalActionError, SpadesError
from spades_env.knowledge import knowledge_of
from tests import ROOT
from tests.env.helpers import for_each_game, is_over, start_env

ENV_ID = "spades_agents.single_seat:SpadesWithAgents-v0"


def run_steps(envs, step_count):
    return [envs.step(envs.unwrapped.action_masks().argmax(-1)) for _ in range(step_count)]


@for_each_game
def test_game_matches_aec_env_with_same_seed(rule_settings):
    settings, bot = rule_settings | {"max_hands": 3}, load_agent("normal")
    envs, env = gymnasium.make_vec(ENV_ID, 3, seat=1, **settings), start_env(8, **settings)
    (observations, _), rewards = envs.reset(seed=[7, 8, 9]), np.zeros(3)
    terminated = truncated = np.zeros(3, bool)
    while True:
        while env.agent_selection != "player_1" and not is_over(env):
            env.step(bot.act(knowledge_of(env.games), np.zeros(1))[0])
        assert envs.observation_space.contains(observations)
        np.testing.assert_equal({k: v[1] for k, v in observations.items()}, env.observe("player_1"))
        assert envs.state()[1].tolist() == env.state("player_1").tolist()
        assert envs.views()[1] == env.view("player_1")
        assert rewards.shape == (3,) and rewards[1] == env._cumulative_rewards["player_1"]
        assert (terminated[1], truncated[1]) == (
            env.terminations["player_1"],
            env.truncations["player_1"],
        )
        if is_over(env):
            break
        actions = envs.random_actions()
        observations, rewards, terminated, truncated, _ = envs.step(actions)
        env.step(actions[1])


def test_agents_act_in_batches_for_their_own_seats():
    seats, batch_sizes = {"opponent": set(), "partner": set()}, []
    layout = spades_env.raw_env(players=6).layout

    def create_agent(role):
        def act(observations, masks):
            seats[role].update(layout.split(observations)["seat"].argmax(1).tolist())
            batch_sizes.append(len(masks))
            return masks.argmax(1)

        return ObservationAgent(act)

    envs = gymnasium.make_vec(ENV_ID, 50, seat=4, players=6, **{r: create_agent(r) for r in seats})
    envs.reset(seed=0, options={"dealer": 5})
    assert batch_sizes == [50] * 4
    run_steps(envs, 3)
    assert seats == {"opponent": {0, 2, 3, 5}, "partner": {1}}


def test_game_with_random_opponents_ignores_other_games():
    alone, batch = (gymnasium.make_vec("spades_env:Spades-v0", n, episode="hand") for n in (1, 3))
    alone.reset(seed=[5])
    batch.reset(seed=[None, 5, 6])
    for _ in range(40):
        batch.reset(options={"reset_mask": np.array([True, False, False])})
        assert run_steps(alone, 1)[0][1][0] == run_steps(batch, 1)[0][1][1]
        assert alone.views()[0] == batch.views()[1] != batch.views()[2]


def test_illegal_action_raises_and_changes_no_game():
    envs = gymnasium.make_vec(ENV_ID, 2)
    envs.reset(seed=0)
    before = envs.games.tobytes()
    with pytest.raises(IllegalActionError, match=r"game 1: .*must bid"):
        envs.step([55, 0])
    assert envs.games.tobytes() == before


def test_illegal_action_forfeits_only_its_game():
    envs = gymnasium.make_vec(ENV_ID, 2, on_illegal="forfeit", reward="win")
    envs.reset(seed=0)
    _, rewards, terminated, _, infos = envs.step([55, 0])
    assert (rewards.tolist(), terminated.tolist()) == ([0, -1], [False, True])
    assert infos["_illegal"].tolist() == [False, True] and "must bid" in infos["illegal"][1]
    [(_, rewards, terminated, _, infos)] = run_steps(envs, 1)
    assert not (rewards.any() or terminated.any() or infos)
    assert [view["bids"][0] for view in envs.views()] == [3, None]


@pytest.mark.parametrize(("reply", "reason"), [([0, 0], "must bid"), ([55], "expected 2 integer")])
def test_invalid_opponent_reply_requires_reset(reply, reason):
    envs = gymnasium.make_vec("spades_env:Spades-v0", 2, opponent=lambda *_: reply)
    envs.reset(options={"dealer": 3})
    with pytest.raises(IllegalActionError, match=f"opponent or partner: .*{reason}"):
        envs.step([55, 55])
    with pytest.raises(SpadesError, match="reset"):
        envs.step([55, 55])


def test_agent_must_support_the_rules_of_every_game():
    class StandardTargetAgent(ObservationAgent):
        def check(self, rules):
            if rules.target != 500:
                raise SpadesError(f"target={rules.target}")

    with pytest.raises(SpadesError, match="target=300"):
        gymnasium.make_vec(ENV_ID, 2, opponent=StandardTargetAgent(None), target=[500, 300])


@pytest.mark.filterwarnings("error")
def test_gymnasium_wrappers_record_scores():
    base_envs = gymnasium.make_vec(ENV_ID, 4, reward="points", target=100, render_mode="ansi")
    envs = wrappers.FlattenObservation(wrappers.RecordEpisodeStatistics(base_envs))
    envs = wrappers.NormalizeObservation(wrappers.NormalizeReward(envs))
    envs, episode_count = wrappers.DictInfoToList(wrappers.ClipReward(envs, -5, 5)), 0
    envs.reset(seed=0)
    for _ in range(100):
        observations, rewards, _, _, infos = envs.step(base_envs.random_actions())
        assert observations.shape == (4, 468 + 68) and rewards.shape == (4,)
        for info, view in zip(infos, base_envs.views(), strict=True):
            if "episode" in info:
                assert info["episode"]["r"] == view["scores"][0]
                episode_count += 1
    assert episode_count >= 4
    assert len(set(envs.render())) == 4


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize(
    "create_env", [single_seat_env, lambda **k: gymnasium.make_vec(ENV_ID, 2, **k)]
)
def test_copy_with_running_bot_process_continues_identically(create_env, clone):
    env = create_env(opponent="easy", partner=f"cmd:{ROOT / 'examples/example_bot.py'}")
    env.reset(seed=0)
    run_steps(env, 3)
    other = clone(env)
    expected = run_steps(other, 20)
    other.close()
    np.testing.assert_equal(run_steps(env, 20), expected)
    env.close()


def test_only_original_closes_shared_agent(monkeypatch):
    closed = []
    monkeypatch.setattr("spades_agents.bots.Bot.close", lambda bot: closed.append(bot.name))
    envs = gymnasium.make_vec(ENV_ID, 2, opponent="easy", partner=load_agent("normal"))
    copy.deepcopy(envs).close()
    assert closed == []
    envs.close()
    assert closed == ["easy"]


@pytest.mark.parametrize("settings", [{"episode": "hand"}, {"max_hands": 1}])
def test_sb3_adapter_matches_dummy_vec_env(settings):
    from sb3_contrib.common.maskable.utils import get_action_masks
    from stable_baselines3.common.vec_env import DummyVecEnv

    from spades_agents.sb3 import SB3VecEnv

    options = {"deal": [["AS", "2H"], ["KS", "3H"], ["2C", "3C"], ["2D", "3D"]], "dealer": 1}
    settings, results = settings | {"hand_size": 2, "nil": False}, []
    native = SB3VecEnv(gymnasium.make_vec(ENV_ID, 2, **settings))
    for envs in (native, DummyVecEnv([lambda: single_seat_env(**settings)] * 2)):
        envs.set_options(options)
        outputs = [dict(envs.reset())]
        for _ in range(3):
            observations, *others = envs.step(get_action_masks(envs).argmax(1))
            outputs.append(others)
        assert others[1].all() and observations["action_mask"][:, 53].all()  # They have restarted.
        results.append(outputs)
    np.testing.assert_equal(*results)
    with pytest.raises(SpadesError, match="make_vec"):
        SB3VecEnv(spades_env.vector_env(2))
