"""Each `module:function` string resolves. No import statement or type checker covers them."""

import re
from pkgutil import resolve_name

import gymnasium
import pettingzoo
import pytest

import spades_env
from spades_agents.registry import load_agent
from tests import ROOT


@pytest.mark.parametrize(
    "env_id", ["spades_env:Spades-v0", "spades_agents.single_seat:SpadesWithAgents-v0"]
)
def test_gymnasium_registration(env_id):
    with gymnasium.make(env_id, hand_size=2) as env:
        observation, _ = env.reset(seed=1)
        assert observation in env.observation_space
        assert env.unwrapped.view()["rules"]["hand_size"] == 2


def test_pettingzoo_registration():
    assert isinstance(pettingzoo.make("aec", "spades-v0").unwrapped, spades_env.raw_env)


@pytest.mark.parametrize("name", ["random", "easy", "normal", "hard"])
def test_bot_policy(name):
    assert load_agent(name).name == name


def test_benchmark_workloads(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    source = (ROOT / "benchmarks" / "sections.py").read_text("utf-8")
    workloads = set(re.findall(r'"(?!builtin:)(\w+:\w+)"', source))
    assert len(workloads) >= 9
    for workload in workloads:
        assert callable(resolve_name(f"benchmarks.{workload}"))
