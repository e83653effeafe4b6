"""`champion` is the shipped model that fits the rules."""

import pickle

import numpy as np
import pytest

from spades_agents import run_layout
from spades_agents.neural.checkpoint import save_checkpoint
from spades_agents.neural.torch_agent import NetworkAgent
from spades_agents.registry import load_agent
from spades_agents.single_seat import single_seat_env
from spades_agents.spec import resolve_checkpoint_path
from spades_env.errors import SpadesError
from spades_env.rules import Rules
from tests.agents.helpers import create_random_network, record_positions

CUTTHROAT = Rules(players=3)


@pytest.fixture
def networks(monkeypatch, tmp_path):
    """Ships a model for four players, one for three, and a damaged one for two."""
    monkeypatch.setattr(run_layout, "CHAMPION_PATH", tmp_path / "champion.safetensors")
    networks = {"champion": create_random_network(Rules())}
    networks["cutthroat"] = create_random_network(CUTTHROAT)
    for name, network in networks.items():
        save_checkpoint(tmp_path / f"{name}.safetensors", network)
    (tmp_path / "two_player.safetensors").write_text("never read")
    return list(networks.values())


def test_each_row_is_played_by_the_model_for_its_table(networks):
    house_rules = Rules(jokers=True, double_nil=True, nil_points=50, spade_lead="any")
    batches = [record_positions(rules, 2, 10).ravel() for rules in (house_rules, CUTTHROAT)]
    seeds = np.arange(20)
    expected = [
        NetworkAgent(network, 0.5).act(batch, seeds)
        for network, batch in zip(networks, batches, strict=True)
    ]
    agent = pickle.loads(pickle.dumps(load_agent("champion@0.5")))
    interleaved = np.stack(batches, 1, dtype=batches[0].dtype).ravel()
    assert (expected == agent.act(interleaved, seeds.repeat(2)).reshape(20, 2).T).all()
    with pytest.raises(SpadesError, match="state 1 differs from state 0"):
        agent.probabilities(interleaved)


@pytest.mark.parametrize("rules", [Rules(), Rules(jokers=True), CUTTHROAT])
def test_probabilities_have_the_action_count_of_the_rules(networks, rules):
    agent, states = load_agent("champion"), record_positions(rules, 1, 1)[0]
    assert agent.probabilities(states).shape == (1, rules.action_count)
    assert agent.stand_ins(states).shape == (1, rules.action_count)


def test_rules_without_a_shipped_model_get_a_training_command(networks):
    assert resolve_checkpoint_path("champion", CUTTHROAT).stem == "cutthroat"
    rules = Rules(players=3, hand_size=9)
    message = "trained for hand_size=17, .* spades train cutthroat --set rules.hand_size=9"
    with pytest.raises(SpadesError, match=message):
        resolve_checkpoint_path("champion", rules)
    with pytest.raises(SpadesError, match=message):
        single_seat_env("champion", players=3, hand_size=9)
    assert resolve_checkpoint_path("champion", rules, allow_nearest=True).stem == "cutthroat"
