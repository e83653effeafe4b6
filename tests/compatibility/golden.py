"""Golden values: what release 0.2.0 computed. A mismatch is a break in compatibility."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest

from spades_env.engine.actions import ACTION_NAMES
from spades_env.view_reader import read_view
from tests.env.reference import SCORING_DEFAULTS

DATA_DIRECTORY = Path(__file__).with_name("data")


def read_json_lines(name):
    return [json.loads(line) for line in (DATA_DIRECTORY / name).read_text("utf-8").splitlines()]


def assert_matches_golden(actual, name, tolerance=1e-9):
    """Compare `actual` with `data/NAME.json`. Only a float may differ, by `tolerance`."""
    expected = json.loads((DATA_DIRECTORY / f"{name}.json").read_text("utf-8"))
    assert json.loads(json.dumps(actual)) == _approximate_floats(expected, tolerance)


def _approximate_floats(value, tolerance):
    if isinstance(value, dict):
        return {key: _approximate_floats(item, tolerance) for key, item in value.items()}
    if isinstance(value, list):
        return [_approximate_floats(item, tolerance) for item in value]
    return pytest.approx(value, abs=tolerance) if isinstance(value, float) else value


def select_actions(agent, views):
    """The name of the agent's action in each view, with the view's index as the seed."""
    actions = [agent.act(read_view(view), np.array([seed]))[0] for seed, view in enumerate(views)]
    return [ACTION_NAMES[action] for action in actions]


def compute_probabilities(agent, view):
    """The probability of each legal action, in the order of `view["legal"]`."""
    [probabilities] = agent.probabilities(read_view(view)).tolist()
    return [probabilities[ACTION_NAMES.index(action)] for action in view["legal"]]


def add_scoring_defaults(document):
    """Return `document` with the rule settings that a version 1 file leaves at their defaults."""
    return document | {"rules": SCORING_DEFAULTS | document["rules"]}


def read_export_interface(path):
    """What a host program reads from an ONNX file."""
    model = onnx.load(path)
    properties = {entry.key: entry.value for entry in model.metadata_props}
    return {
        "inputs": [onnx.helper.printable_value_info(value) for value in model.graph.input],
        "outputs": [onnx.helper.printable_value_info(value) for value in model.graph.output],
        "metadata": json.loads(properties["spades"]),
    }
