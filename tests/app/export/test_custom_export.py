"""A factory's network plays in the JavaScript package as it does in torch."""

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from spades_agents.neural.checkpoint import save_checkpoint
from spades_agents.neural.custom_network import create_network
from spades_agents.neural.network import NetworkConfig
from spades_agents.neural.torch_agent import NetworkAgent
from spades_app.cli import app
from spades_app.export.writer import write_package
from spades_env import Rules, SpadesError
from spades_env.engine.actions import parse_action
from spades_env.view import build_views
from tests.app.export.helpers import LEVELS, draw_positions

pytestmark = pytest.mark.extended  # Each trace takes 20 s.

FACTORIES = "tests.agents.neural.factories"


@pytest.mark.parametrize(
    "factory", ["examples.custom_network:SuitTransformer", f"{FACTORIES}:CommonLayers"]
)
def test_package_gives_the_networks_probabilities(factory, tmp_path, call_node):
    torch.manual_seed(0)
    network, directory = (
        create_network(Rules(target=50), NetworkConfig(factory=factory)),
        tmp_path / "bot",
    )
    save_checkpoint(tmp_path / "model", network)
    arguments = [f"{tmp_path}/model+{factory}", "--out", str(directory), "--games=2", "--float32"]
    CliRunner().invoke(app, ["export", *arguments], catch_exceptions=False)

    positions = draw_positions(Rules(), False, 60)
    views, expected = build_views(positions), NetworkAgent(network).probabilities(positions)
    actual = np.zeros_like(expected)
    advice = call_node("callBot", directory, method="advise", views=views)
    for row, entries in enumerate(advice):
        for entry in entries:
            actual[row, parse_action(entry["action"])] = entry["probability"]
    assert actual == pytest.approx(expected, abs=1e-4)
    options = {"strength": 0.3}
    choices = call_node("callBot", directory, options=options, method="choose", views=views)
    assert all(choice in view["legal"] for choice, view in zip(choices, views, strict=True))


@pytest.mark.parametrize(
    ("factory", "message"),
    [
        ("build_branching", "torch cannot convert the network to ONNX: .*data-dependent.*$"),
        ("build_bfloat16", "onnxruntime cannot run the network: .*Erf"),
        ("build_convolution", "the JavaScript executor lacks: Conv$"),
    ],
)
def test_unsuitable_network_is_rejected_with_its_cause(factory, message, tmp_path, capfd):
    network = create_network(Rules(), NetworkConfig(factory=f"{FACTORIES}:{factory}"))
    with pytest.raises(SpadesError, match=message):
        write_package(network, LEVELS, tmp_path)
    assert not capfd.readouterr().err and not any(tmp_path.iterdir())
