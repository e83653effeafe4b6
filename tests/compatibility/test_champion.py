"""The shipped models load, fit their tables, and bring their calibration."""

import pytest

from spades_agents.neural import levels
from spades_agents.registry import load_agent, load_model
from spades_agents.run_layout import list_shipped_models
from tests.compatibility.golden import compute_probabilities, read_json_lines

SHIPPED_RULES = {path.stem: rules for rules, path in list_shipped_models().items()}


@pytest.mark.parametrize("name", SHIPPED_RULES)
def test_shipped_model_is_complete_and_calibrated(name, monkeypatch, tmp_path):
    monkeypatch.setattr(levels, "user_cache_path", lambda _: tmp_path)
    message = f"levels.toml is stale: run python -m spades_agents.neural.levels {name}"
    monkeypatch.setattr(levels, "calibrate_levels", lambda *_: pytest.fail(message))
    rules = SHIPPED_RULES[name]
    network = load_model("champion", rules).network
    assert (network.rules.players, network.rules.hand_size) == (rules.players, rules.hand_size)
    assert network.config.all_rules and network.predicts_outcomes
    easy, normal, hard = levels.get_calibrations(network).values()
    assert easy.strength < normal.strength < hard.strength == 1
    assert easy.win_rate < normal.win_rate < hard.win_rate
    assert easy.win_rate <= 0.15


def test_champion_answers_the_views_of_release_0_2_0():
    agent = load_agent("champion")
    for view in read_json_lines("views.jsonl"):
        assert sum(compute_probabilities(agent, view)) == pytest.approx(1)
