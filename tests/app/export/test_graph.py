"""model.onnx as another host sees it, and the storage of its weights."""

import json
import re
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from spades_agents.neural.torch_agent import NetworkAgent
from spades_agents.registry import load_model
from spades_app.export.precision import round_weights
from spades_env.observation import Layout
from spades_env.rules import Rules
from tests import ROOT
from tests.app.export.helpers import create_network, draw_positions


@pytest.fixture(scope="module")
def positions():
    return draw_positions(Rules(), False, 300)


@pytest.fixture(scope="module")
def feed(positions):
    """The four required inputs, at the widths of the standard game."""
    observation, mask = (array.astype(np.float32) for array in Layout(Rules()).encode(positions))
    level, random = np.full(len(mask), 2, np.int32), np.zeros(len(mask), np.float32)
    return {"observation": observation, "mask": mask, "level": level, "random": random}


@pytest.fixture(scope="module")
def session(export_directory):
    return onnxruntime.InferenceSession(export_directory / "model.onnx")


def test_file_is_standard_onnx(export_directory):
    model = onnx.load(export_directory / "model.onnx")
    onnx.checker.check_model(model, full_check=True)
    assert (model.ir_version, [(opset.domain, opset.version) for opset in model.opset_import]) == (
        8,
        [("", 18)],
    )


def test_four_standard_inputs_give_standard_outputs(session, feed, network, positions):
    assert [node.name for node in session.get_inputs()] == list(feed)
    action, probabilities, stand_in = session.run(["action", "probabilities", "stand_in"], feed)
    expected = NetworkAgent(network).compute_outputs(positions)
    assert (action == expected.action).mean() > 0.99
    assert probabilities == pytest.approx(expected.probabilities[:, :68], abs=1e-3)
    assert np.array_equal(stand_in, expected.stand_in[:, :68])


@pytest.mark.parametrize("name", ["observation", "mask"])
def test_input_of_another_width_is_rejected(name, session, feed):
    with pytest.raises(Exception, match="Reshape"):
        session.run(None, feed | {name: feed[name][:, :-1]})


def test_one_strength_applies_to_whole_batch(session, feed):
    [expected] = session.run(["action"], feed | {"level": np.ones_like(feed["level"])})
    [actual] = session.run(["action"], feed | {"strength": np.array([0.5], np.float32)})
    assert np.array_equal(actual, expected)
    assert not np.array_equal(actual, session.run(["action"], feed)[0])


def test_outcomes_are_computed_only_on_request(export_directory, feed, tmp_path):
    def run_and_count_nodes(feed):
        options = onnxruntime.SessionOptions()
        options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "profile")
        session = onnxruntime.InferenceSession(export_directory / "model.onnx", options)
        [outcomes] = session.run(["outcomes"], feed)
        events = json.loads(Path(session.end_profiling()).read_text())
        return outcomes.shape, Counter(event["args"].get("op_name") for event in events)["Sigmoid"]

    assert run_and_count_nodes(feed) == ((0, 68, 11), 0)
    assert run_and_count_nodes(feed | {"predict": np.ones(1, np.int32)}) == ((300, 68, 11), 4)


def test_export_agent_predicts_as_checkpoint(export_directory, network, positions):
    actual = load_model(f"{export_directory}@0.4").predict_outcomes(positions)
    expected = NetworkAgent(network).predict_outcomes(positions)
    for actual_values, expected_values in zip(actual.actions, expected.actions, strict=True):
        assert actual_values == pytest.approx(expected_values, abs=1e-3, nan_ok=True)


def test_int8_rounding_error_is_within_half_a_step():
    network = create_network(Rules())
    weights = network.play_reader.merge.weight.detach()
    weights[0] = 0
    original = weights.clone()
    round_weights(network, "int8")
    steps = original.abs().amax(1, keepdim=True) / 127
    assert ((weights - original).abs() <= 0.51 * steps).all()
    assert not torch.equal(weights, original)
    assert max(len(row.unique()) for row in weights) <= 255


def test_documented_host_runs(export_directory):
    [program] = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/hosting.md").read_text(), re.DOTALL
    )
    exec(program.replace("spades-bot", str(export_directory)), namespace := {})
    assert namespace["state"]["action_mask"][namespace["action"][0]] == 1
