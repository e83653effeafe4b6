"""Agents named `py:MODULE:ATTRIBUTE`."""

import sys
from pathlib import Path

import pytest

from spades_agents.evaluation import play_match
from spades_agents.registry import load_agent
from spades_env.errors import SpadesError

AGENT_MODULE = """
from spades_agents.evaluation import ViewAgent

events = []


class FirstLegal(ViewAgent):
    def __init__(self):
        super().__init__(lambda view: view["legal"][0])
        events.append("create")

    def close(self):
        events.append("close")


instance = FirstLegal()
events.clear()
policy_function = lambda view: view["legal"][0]
"""


@pytest.fixture
def agent_module(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    Path("my_agents.py").write_text(AGENT_MODULE)
    yield
    sys.modules.pop("my_agents", None)


@pytest.mark.parametrize(
    ("attribute", "expected_events"), [("FirstLegal", ["create", "close"]), ("instance", [])]
)
def test_python_agent_is_created_once_for_a_match(agent_module, attribute, expected_events):
    name = f"py:my_agents:{attribute}"
    result = play_match(name, "easy", games=6, max_hands=1, batch_size=2)
    assert result.names["agent"] == name
    assert sys.modules["my_agents"].events == expected_events


def test_unpicklable_python_agent_plays_in_workers(agent_module):
    serial, parallel = (
        play_match("py:my_agents:FirstLegal", "easy", games=6, max_hands=1, workers=count)
        for count in (1, 2)
    )
    assert serial.to_json() == parallel.to_json()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("py:my_agents", "expected py:MODULE:ATTRIBUTE"),
        ("py:absent:agent", "No module named 'absent'"),
        ("py:my_agents:absent", "no attribute 'absent'"),
        ("py:my_agents:events", "not list"),
        ("py:my_agents:events.copy", "not list"),
        ("py:my_agents:policy_function", "without arguments"),
    ],
)
def test_invalid_python_agent_is_rejected(agent_module, name, message):
    with pytest.raises(SpadesError, match=message):
        load_agent(name)
