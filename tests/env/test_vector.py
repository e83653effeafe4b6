"""The vector environment."""

import copy
import pickle

import numpy as np
import pytest
from gymnasium.wrappers import vector as wrappers

import spades_env
from spades_env import IllegalActionError, SpadesError
from tests.env.helpers import for_each_game, get_view, is_over, start_env


def start_vector_env(game_count, seed=0, **settings):
    envs = spades_env.vector_env(game_count, **settings)
    envs.reset(seed=seed)
    return envs


@for_each_game
def test_first_game_matches_aec_env_with_same_seed(rule_settings):
    envs, env = spades_env.vector_env(3, **rule_settings), start_env(5, **rule_settings)
    observations, infos = envs.reset(seed=5)
    while not is_over(env):
        assert env.agent_selection == f"player_{infos['seat'][0]}"
        assert envs.observation_space.contains(observations)
        first = {name: rows[0] for name, rows in observations.items()}
        np.testing.assert_equal(first, env.observe(env.agent_selection))
        assert envs.state()[0].tolist() == env.state().tolist()
        assert envs.views()[0] == get_view(env)
        actions = envs.random_actions()
        observations, rewards, terminated, _, infos = envs.step(actions)
        env.step(actions[0])
        assert rewards[0].tolist() == list(env.rewards.values())
        assert terminated[0] == env.terminations["player_0"]


@pytest.mark.parametrize("settings", [{"episode": "hand"}, {"max_hands": 1}])
def test_finished_game_restarts_on_next_step(settings):
    envs = start_vector_env(50, hand_size=2, nil=False, **settings)
    first_hands = [view["hand"] for view in envs.views()]
    for _ in range(12):
        observations, rewards, terminated, truncated, _ = envs.step(envs.random_actions())
    assert (terminated if "episode" in settings else truncated).all()
    assert not observations["action_mask"].any()
    _, rewards, terminated, truncated, _ = envs.step(np.full(50, -1))
    assert not (rewards.any() or terminated.any() or truncated.any())
    assert all(view["scores"] == [0, 0] and not view["plays"] for view in envs.views())
    assert [view["hand"] for view in envs.views()] != first_hands


def test_standard_settings_may_differ_by_game():
    envs = start_vector_env(
        2, target=np.array([250, 300]), blind_nil=["always", "off"], episode="hand"
    )
    for _ in range(200):
        envs.step(envs.random_actions())
    rules = [(view["rules"]["target"], view["rules"]["blind_nil"]) for view in envs.views()]
    assert rules == [(250, "always"), (300, "off")]


def test_scoring_settings_may_differ_by_game():
    per_game_settings = {"losing_score": [-200, "off", -50], "bag_limit": np.array([10, 20, 3])}
    envs = start_vector_env(3, hand_size=2, **per_game_settings)
    for _ in range(100):
        observations, *_ = envs.step(envs.random_actions())
        assert envs.observation_space.contains(observations)
        assert all(map(envs.single_state_space.contains, envs.state()))
    numbers = envs.layout.split(observations["observation"])["scoring"] @ 10 ** np.arange(5)
    assert numbers[:, [3, 5]].tolist() == [[10, -200], [20, -99_999], [3, -50]]
    assert [view["rules"].get("losing_score") for view in envs.views()] == [None, "off", -50]
    with pytest.raises(SpadesError, match="less than bag_limit=3, not 3"):
        envs.reset(options={"bags": [0, 3]})


def test_deals_and_dealers_are_uniform():
    games = start_vector_env(20_000, preset="ten_trick").games
    holders = games["hands"][:, :4, None] >> np.arange(52) & 1
    assert np.abs(holders.mean(0) - 10 / 52).max() < 0.012
    assert np.abs(np.bincount(games["table"]["dealer"]) / len(games) - 1 / 4).max() < 0.012


def test_illegal_action_names_game_and_keeps_state():
    envs = start_vector_env(4)
    actions, before = envs.random_actions(), envs.games.tobytes()
    actions[2] = 10**15
    with pytest.raises(IllegalActionError, match="game 2: there is no action"):
        envs.step(actions)
    for malformed in ([53] * 3, [53.0] * 4, [[53]] * 4, None):
        with pytest.raises(IllegalActionError, match="expected 4 integer actions"):
            envs.step(malformed)
    assert envs.games.tobytes() == before


@pytest.mark.parametrize(
    ("game_count", "settings", "reason"),
    [
        (0, {}, "num_envs must be from 1"),
        (10**9, {}, "num_envs must be from 1"),
        (3, {"target": [250, 300]}, "one for each of 3 games"),
        (2, {"target": [250, -1]}, "target"),
        (2, {"jokers": [True, False]}, "jokers"),
    ],
)
def test_invalid_arguments_raise(game_count, settings, reason):
    with pytest.raises(SpadesError, match=reason):
        spades_env.vector_env(game_count, **settings)


def test_step_before_reset_raises():
    with pytest.raises(SpadesError, match="reset"):
        spades_env.vector_env(1).step([53])


def test_outputs_are_not_overwritten_and_pickle_continues_identically():
    envs = start_vector_env(8)
    outputs = envs.step(envs.random_actions())
    copies, unpickled_envs = copy.deepcopy(outputs), pickle.loads(pickle.dumps(envs))
    for _ in range(150):
        np.testing.assert_equal(
            envs.step(envs.random_actions()), unpickled_envs.step(unpickled_envs.random_actions())
        )
    np.testing.assert_equal(outputs, copies)


def test_seed_list_gives_the_games_of_aec_envs():
    envs = start_vector_env(3, seed=[4, 9, 4])
    assert envs.state().tolist() == [start_env(seed).state().tolist() for seed in (4, 9, 4)]
    assert envs.np_random_seed == (4, 9, 4)
    envs.reset(seed=7)
    envs.reset()
    assert envs.np_random_seed == 7


@pytest.mark.parametrize("device", [None, "cpu"])
def test_reset_mask_restarts_only_its_games(device):
    envs = start_vector_env(3, device=device, target=[100, 200, 300], hand_size=1, max_hands=1)
    for _ in range(8):
        envs.step(envs.random_actions())
    before, options = envs.views(), {"reset_mask": np.array([False, True, False]), "dealer": 2}
    envs.reset(seed=[None, 5, None], options=options)
    expected = get_view(start_env(5, {"dealer": 2}, target=200, hand_size=1))
    assert envs.views() == [before[0], expected, before[2]]
    assert "reset_mask" in options
    envs.step([0, 53, 0])  # The finished games restart, and the new one takes its first bid.
    assert [view["bids"].count(None) for view in envs.views()] == [4, 3, 4]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"seed": [1]}, "2 in a list, not 1"),
        ({"seed": [1, -1]}, "non-negative"),
        ({"options": {"reset_mask": [1, 0]}}, "expected 2 booleans"),
        ({"options": {"reset_mask": [True, False]}}, "for all games first"),
    ],
)
def test_invalid_reset_raises(arguments, reason):
    with pytest.raises(SpadesError, match=reason):
        spades_env.vector_env(2).reset(**arguments)


@pytest.mark.parametrize("device", [None, "cpu"])
@pytest.mark.parametrize("settings", [{"players": 2}, {"players": 6, "blind_nil": "always"}])
def test_any_seat_is_observed_and_state_counts_from_it(settings, device):
    envs, env = start_vector_env(6, device=device, **settings), start_env(**settings)
    seat_count = env.rules.players
    for _ in range(3):
        observations, *_, infos = envs.step(actions := envs.random_actions())
        env.step(actions[0])
    assert (envs.state(None) == envs.state(infos["seat"])).all()
    assert (envs.state(None)[:, : envs.layout.size] == observations["observation"]).all()
    absolute, seats = envs.layout.split(envs.state()), np.arange(6) % seat_count
    relative = envs.layout.split(envs.state(seats))
    for row, seat in enumerate(seats):
        for name, expected in env.observe(f"player_{seat}").items():
            assert envs.observe(seat)[name][0].tolist() == expected.tolist()
            assert (envs.observe(seats)[name][row] == envs.observe(seat)[name][row]).all()
        for name in ("hands", "turn", "face_down"):
            assert relative[name][row].tolist() == np.roll(absolute[name][row], -seat, 0).tolist()
    for seat, reason in [(seat_count, "no seat"), (-1, "no seat -1"), ([0], "one integer or 6")]:
        with pytest.raises(SpadesError, match=reason):
            envs.state(seat)


@pytest.mark.parametrize("wrapper", [wrappers.RecordEpisodeStatistics, wrappers.NormalizeReward])
def test_wrapper_is_refused_unless_rewards_are_reduced(wrapper):
    envs = wrappers.FlattenObservation(spades_env.vector_env(4))
    with pytest.raises(SpadesError, match=f"{wrapper.__name__} needs one reward.*make_vec"):
        wrapper(envs).reset()
    envs = wrapper(wrappers.TransformReward(envs, lambda rewards: rewards[:, 0]))
    envs.reset()
    assert envs.step([55] * 4)[1].shape == (4,)
