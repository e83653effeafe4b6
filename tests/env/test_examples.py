"""The examples of training and search. One is skipped if its library is not installed."""

import os
import re
import runpy
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

from examples.search_agent import SearchAgent
from spades_agents.evaluation import play_match
from spades_agents.registry import load_agent
from spades_env import Rules, SpadesError
from spades_env.knowledge import knowledge_of
from tests import ROOT
from tests.env.helpers import get_view, is_over, start_env

EXAMPLES = ROOT / "examples"
LIBRARIES = {"torchrl_ppo": "torchrl", "tianshou_dqn": "tianshou", "rllib_ppo": "ray"}
NO_RAY_CLUSTER = {"RAY_ENABLE_AUTO_CONNECT": "0", "RAY_USAGE_STATS_ENABLED": "0"}


@pytest.fixture
def run_example(tmp_path, monkeypatch, capsys):
    """Run an example in this process, and return its globals and its output."""

    def run(name, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        return runpy.run_path(str(EXAMPLES / f"{name}.py")), capsys.readouterr().out

    return run


def assert_beats_random_bot(output):
    assert int(re.search(r"won (\d+)% of 200 games against random", output)[1]) >= 90


@pytest.mark.slow
@pytest.mark.parametrize(("example", "library"), LIBRARIES.items())
def test_example_learns_to_beat_random_bot(example, library, tmp_path):
    if find_spec(library) is None:
        pytest.skip(f"{library} is not installed")
    command = [sys.executable, EXAMPLES / f"{example}.py", "5000"]
    variables = os.environ | NO_RAY_CLUSTER | {"OMP_NUM_THREADS": "1"}
    output = subprocess.check_output(command, cwd=tmp_path, env=variables, text=True)
    assert_beats_random_bot(output)


def test_sb3_example_learns_to_beat_random_bot(run_example):
    assert_beats_random_bot(run_example("sb3_maskable_ppo", 3000)[1])


def test_self_play_example_runs(run_example):
    assert re.fullmatch(
        r"won .* of 2 games against easy\n", run_example("self_play_ppo", 256, 2)[1]
    )


@pytest.mark.extended
def test_self_play_example_beats_easy_bot(run_example):
    assert float(re.search(r"\(([\d.]+)% to", run_example("self_play_ppo")[1])[1]) > 50


def play_until(play_count, scores):
    env = start_env(28, {"scores": scores}, reward="win", blind_nil="off")
    while len(get_view(env)["plays"]) < play_count:
        env.step(load_agent("normal").act(knowledge_of(env.games), np.zeros(1))[0])
    return env, get_view(env), np.flatnonzero(env.last()[0]["action_mask"])


def test_search_values_are_the_results_of_playouts():
    env, view, candidates = play_until(44, [480, 480])
    agent, expected = SearchAgent(sample_count=4), np.zeros((len(candidates), 4))
    for index, seed in np.ndindex(expected.shape):
        env.reset(seed=seed, options={"view": view})
        env.step(candidates[index])
        while not is_over(env):
            env.step(agent.model.act(knowledge_of(env.games), np.zeros(1))[0])
        expected[index, seed] = env.rewards[f"player_{view['seat']}"] > 0
    assert 0 < expected.mean() < 1
    assert agent.evaluate_actions(view, candidates, 0).tolist() == expected.tolist()


@pytest.mark.parametrize("depth", [1, 2])
def test_search_values_are_of_the_searching_side(depth):
    _, view, candidates = play_until(4, [400, 0])
    values = SearchAgent(sample_count=4, depth=depth).evaluate_actions(view, candidates, 0)
    assert (values.round() == (view["seat"] % 2 == 0)).all()


def test_search_overrides_policy_only_for_significant_gain(monkeypatch):
    env, _, candidates = play_until(44, [0, 0])
    agent, knowledge = SearchAgent(sample_count=4, min_probability=1e-30), knowledge_of(env.games)
    [default] = agent.model.act(knowledge, np.zeros(1))
    for gains, is_overridden in [([0.1, 0.1, 0.1, 0.2], True), ([-0.4, 0, 0, 0.5], False)]:
        values = 0.5 + np.outer(candidates != default, gains)
        monkeypatch.setattr(agent, "evaluate_actions", lambda *_, values=values: values)
        assert (agent.act(knowledge, np.zeros(1))[0] != default) == is_overridden


def test_search_agent_plays_under_its_py_name(monkeypatch):
    monkeypatch.chdir(ROOT)
    name, rules = "py:examples.search_agent:SearchAgent", Rules(players=2)
    assert play_match(name, "easy", games=2, max_hands=1, rules=rules).games == 2
    with pytest.raises(SpadesError, match="two sides"):
        play_match(name, "easy", rules=Rules(players=3))
