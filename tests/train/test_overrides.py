"""An override overrides one key of the resolved config."""

import pytest

from spades_agents.neural.checkpoint import load_checkpoint
from spades_env.errors import SpadesError
from spades_train.config_file import load_config
from spades_train.run.directory import RunDirectory
from tests.train.helpers import (
    TINY,
    run_training,
)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("quick", {"self": 0.7, "easy": 0.1, "normal": 0.1, "noisy_normal": 0.1, "hard": 0.05}),
        (TINY, {"self": 3, "past": 1, "easy": 1, "hard": 0.05}),
    ],
    ids=["weights from the defaults", "weights from the file"],
)
def test_weight_override_keeps_other_weights(source, expected):
    before = load_config(source)
    assert load_config(source, {"games.opponents.hard": 0.05}).games.opponents == expected
    assert load_config(source) == before


def test_table_override_replaces_table_before_its_keys_apply():
    overrides = {"games.opponents.easy": 2, "games.opponents": {"self": 1}}
    assert load_config("quick", overrides).games.opponents == {"self": 1, "easy": 2}
    assert overrides["games.opponents"] == {"self": 1}


def test_rule_name_needs_no_section():
    assert load_config("quick", {"jokers": True}) == load_config("quick", {"rules.jokers": True})
    assert load_config("quick", {"preset": "cutthroat"}) == load_config("cutthroat")
    with pytest.raises(SpadesError, match="did you mean 'jokers'"):
        load_config("quick", {"joker": True})


@pytest.mark.parametrize(("value", "expected"), [("Off", "off"), (-150, -150)])
def test_losing_score_survives_resolved_config(value, expected, tmp_path):
    RunDirectory(tmp_path).write_config(load_config("quick", {"losing_score": value}))
    assert load_config(str(tmp_path / "config.toml")).rules.losing_score == expected


def test_preset_override_applies_to_resolved_config(tmp_path):
    RunDirectory(tmp_path).write_config(load_config("quick"))
    config = load_config(str(tmp_path / "config.toml"), {"rules.preset": "chicago"})
    assert config.rules == load_config("chicago").rules


def test_network_override_is_compared_with_checkpoint_key_by_key(tmp_path):
    (source := tmp_path / "tune.toml").write_text(
        "workers = 1\nstart_from = 'champion'\nalgorithm = { batch_hands = 16 }"
    )
    run_training(
        tmp_path / "tuned", {"network.table_blocks": 2}, source=source, stop_after_seconds=0
    )
    assert load_checkpoint(tmp_path / "tuned")[0].config.table_width == 256
    with pytest.raises(SpadesError, match="network differs"):
        run_training(tmp_path / "refused", {"network.table_blocks": 1}, source=source)
