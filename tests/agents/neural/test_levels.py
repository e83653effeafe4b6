"""The search for a level's strength, and where its result is stored."""

import tomllib

import numpy as np
import pytest

from spades_agents.evaluation import play_match
from spades_agents.neural import calibration, levels
from spades_agents.neural.checkpoint import save_checkpoint
from spades_agents.neural.model import Calibration
from spades_agents.registry import load_model
from spades_env.rules import Rules
from tests.agents.helpers import create_random_network


def compute_win_rate(strength):
    """A curve whose logit is not linear."""
    return 0.04 + 0.84 * strength**1.2


@pytest.fixture
def matches(monkeypatch, tmp_path):
    """Replaces games by binomial draws from `compute_win_rate`, and lists the strengths played."""
    strengths = []

    def simulate_match(_, strength, game_count, seed):
        strengths.append(strength)
        rate = np.random.default_rng(seed).binomial(game_count, compute_win_rate(strength))
        results = {"win_rate": rate / game_count, "win_rate_ci": (0, 1), "points_per_hand": 0}
        return Calibration(strength=strength, opponent="normal", games=game_count, **results)

    monkeypatch.setattr(calibration, "measure_strength", simulate_match)
    monkeypatch.setattr(levels, "user_cache_path", lambda name: tmp_path / name)
    monkeypatch.setattr(levels, "SHIPPED_LEVELS_PATH", tmp_path / "levels.toml")
    return strengths


@pytest.mark.parametrize(("players", "even_share"), [(4, 1 / 2), (3, 1 / 3)])
@pytest.mark.parametrize(("game_count", "tolerance"), [(None, 0.07), (4000, 0.03)])
def test_search_finds_the_target_win_rates(matches, players, even_share, game_count, tolerance):
    result = levels.get_calibrations(create_random_network(Rules(players=players)), game_count)
    actual = [compute_win_rate(level.strength) for level in result.values()]
    assert actual == pytest.approx([even_share / 5, even_share, 0.88], abs=tolerance)
    assert len(matches) <= levels.MAX_MATCH_COUNT


def test_model_weaker_than_every_level_plays_at_full_strength():
    result = calibration.calibrate_levels(create_random_network(Rules(target=100)), 4)
    assert [level.strength for level in result.values()] == [1, 1, 1]


def test_calibration_is_cached_by_the_weights_that_select_actions(matches, tmp_path):
    network, path = create_random_network(Rules()), tmp_path / "model.safetensors"

    def count_searches(suffix):
        save_checkpoint(path, network)
        load_model(f"{path}{suffix}")
        return matches.count(1)

    assert [count_searches(suffix) for suffix in ("", "@hard", "@0.3")] == [0, 0, 0]
    assert [count_searches(suffix) for suffix in ("@easy", "@Normal")] == [1, 1]
    network.outcome_head.out.bias.data += 1
    assert count_searches("@easy") == 1
    [cache_path] = tmp_path.glob("spades/levels/*")
    cache_path.write_text(cache_path.read_text().replace("strength = 1", "strength = 2"))
    assert count_searches("@easy") == 2
    network.bid_out.bias.data += 1
    assert count_searches("@easy") == 3


def test_command_replaces_one_shipped_entry(matches, monkeypatch, tmp_path):
    network, paths = create_random_network(Rules()), [tmp_path / "first", tmp_path / "second"]
    for path in paths:
        save_checkpoint(path, network)
    monkeypatch.setattr(levels, "list_shipped_models", lambda: dict(enumerate(paths)))
    levels.write_shipped_levels(["--games", "100"])
    network.bid_out.bias.data += 1
    save_checkpoint(paths[1], network)
    levels.write_shipped_levels(["second", "--games", "300"])
    entries = tomllib.loads(levels.SHIPPED_LEVELS_PATH.read_text())
    assert [entry["easy"]["games"] for entry in entries.values()] == [100, 300]
    matches.clear()
    assert levels.get_calibrations(network)["easy"].games == 300 and not matches


def test_champion_gains_points_with_strength():
    names = ("champion@easy", "champion@0.55", "champion")
    easy, middle, full = (
        play_match(name, "normal", games=400, max_hands=1).points_per_hand for name in names
    )
    assert easy + 10 < middle < full - 10
