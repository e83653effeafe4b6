"""A factory's network, as a checkpoint and as an agent."""

import pickle
import re
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch

from spades_agents.evaluation import play_match
from spades_agents.neural.checkpoint import load_checkpoint, save_checkpoint
from spades_agents.neural.custom_network import create_network
from spades_agents.neural.network import Network, NetworkConfig
from spades_agents.registry import load_agent
from spades_agents.spec import parse_agent_name
from spades_app.table.advice import build_hint
from spades_app.table.game import ActionRequest
from spades_app.table.levels import LevelAgentLoader
from spades_env import Layout, Rules, SpadesError
from spades_env.engine.cards import list_cards
from spades_env.engine.equivalence import get_equivalent_cards
from tests.app.export.helpers import draw_positions

FACTORIES = "tests.agents.neural.factories"
MLP = f"{FACTORIES}:AwkwardMlp"


def create_custom_network(factory):
    torch.manual_seed(0)
    return create_network(Rules(), NetworkConfig.parse({"factory": factory}))


@pytest.fixture
def network(tmp_path, monkeypatch):
    """It is saved as `model` in the working directory."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    save_checkpoint(Path("model"), network := create_custom_network(MLP))
    return network


def test_agent_plays_the_modules_softmax_over_distinct_actions(network):
    positions = draw_positions(Rules(), False, 300)
    observations, masks = Layout(Rules()).encode(positions)
    options = masks.astype(bool)
    for row, card in np.argwhere(masks[:, :52]).tolist():
        options[row, card] = card == min(list_cards(get_equivalent_cards(positions[row], card)))
    assert (options != masks).any()
    logits = network.module(torch.tensor(observations).float(), torch.tensor(masks).bool())
    expected = logits.masked_fill(~torch.tensor(options), -torch.inf).softmax(1).detach().numpy()

    agent = pickle.loads(pickle.dumps(load_agent(f"model+{MLP}")))
    assert agent.probabilities(positions) == pytest.approx(expected, abs=1e-6)
    assert (agent.act(positions, np.arange(300)) == expected.argmax(1)).all()
    assert agent.act(positions[:0], np.arange(0)).shape == (0,)


def test_table_has_strengths_and_hints_without_predictions(network):
    loader = LevelAgentLoader(f"model+{MLP}@0.3")
    assert play_match(loader.get_agent("easy"), "easy", games=2, max_hands=1).games == 2
    positions = draw_positions(Rules(), False, 1)
    with pytest.raises(SpadesError, match=r"predicts no outcomes: .*AwkwardMlp gives only logits"):
        loader.strongest_agent.predict_outcomes(positions)
    hint = build_hint(ActionRequest(positions, np.arange(1)), loader.strongest_agent)
    assert hint["action"] and hint["predictions"] is None


def test_factory_in_a_file_is_never_imported(network):
    Path("payload.py").write_text("open('executed', 'w').close()")
    network.config = network.config.model_copy(update={"factory": "payload:build"})
    save_checkpoint(Path("model"), network)
    with pytest.raises(SpadesError, match=re.escape("append +payload:build to the path")):
        load_agent("model")
    assert load_checkpoint(Path("model"), MLP)[0].config.factory == MLP
    assert not Path("executed").exists()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        (
            f"model+{FACTORIES}:build_wider_mlp",
            "do not fit .*build_wider_mlp builds.*size mismatch",
        ),
        (f"model+{FACTORIES}:missing", "network factory .*has no attribute 'missing'"),
        ("model+my_network.py", r"is written PATH\+MODULE:ATTRIBUTE"),
        (f"plain+{MLP}", "holds the built-in network"),
        (f"model.onnx+{MLP}", "is an export"),
        ("ppo.zip", "another library's file.*py:MODULE:ATTRIBUTE.*docs/networks.md"),
        ("policy.PT@easy", "another library's file"),
    ],
)
def test_wrong_name_is_rejected_with_its_cause(network, name, message):
    save_checkpoint(Path("plain"), Network(Rules(), NetworkConfig(table_width=16)))
    torch.save(network.state_dict(), "policy.PT")
    zipfile.ZipFile("ppo.zip", "w").close()
    Path("model.onnx").touch()
    with pytest.raises(SpadesError, match=message):
        load_agent(name)


def test_suffixes_do_not_hide_an_existing_checkpoint(network):
    for name in ("a+b:c", "model.pt"):
        Path("model").copy(name)
        spec = parse_agent_name(f"{name}@easy")
        assert (spec.target, spec.factory, spec.level) == (name, None, "easy")


@pytest.mark.parametrize(
    ("factory", "message"),
    [
        ("my_network.py", "must be MODULE:ATTRIBUTE"),
        ("math:pi", "must be callable with the rules"),
        ("builtins:repr", "must return a torch.nn.Module, not str"),
        (f"{FACTORIES}:build_transposing", r"masks of shape \(2, 68\).*not of shape \(68, 2\)"),
        (f"{FACTORIES}:build_actor_critic", "not to a tuple"),
        (f"{FACTORIES}:build_without_mask", "but raised: .*positional arguments"),
    ],
)
def test_invalid_factory_is_rejected(factory, message):
    with pytest.raises(SpadesError, match=message):
        create_custom_network(factory)
