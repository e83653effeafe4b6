"""Configs and saves of format version 1, as releases 0.1.0 and 0.2.0 wrote them."""

import hashlib
import shutil
from dataclasses import asdict

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from spades_env.engine.dealing import create_games
from spades_env.engine.legality import sample_legal_action
from spades_env.engine.transitions import apply_action
from spades_env.errors import SpadesError
from spades_env.jit.launch import from_records
from spades_train.config import PLAYERS
from spades_train.config_file import load_config, parse_config
from spades_train.models.afterstate import encode_afterstates
from spades_train.state import read_state, write_state
from tests.compatibility.golden import DATA_DIRECTORY, assert_matches_golden
from tests.train.helpers import create_trainer, get_saved_hand_count, run_training

SAVE_PATH = DATA_DIRECTORY / "training-state-v1.safetensors"
RUN_DIRECTORY = DATA_DIRECTORY / "run-v1"
# The version 1 key, its current name, and its value in the config of SAVE_PATH.
RENAMED_SETTINGS = [
    ("algorithm", "updates", "minibatch_count", 3),
    ("algorithm", "studied", "decision_sample_rate", 0.7),
    ("algorithm", "drills", "endgame_start_ratio", 0.25),
    ("algorithm", "correction", "return_correction_coef", 0.4),
    ("algorithm", "candidate_floor", "candidate_min_probability", 0.06),
    ("algorithm", "clip", "clip_range", 0.2),
    ("algorithm", "entropy", "entropy_coef", (2.0, 0.5)),
    ("games", "slip_rate", "random_action_probability", 0.1),
    ("games", "other_settings", "rule_randomization_probability", 0.2),
]


def load_trainer(path):
    state = read_state(path)
    trainer = create_trainer(state.config)
    trainer.load_state(state)
    return trainer


@pytest.mark.parametrize(("section", "old_key", "new_key", "value"), RENAMED_SETTINGS)
def test_version_1_key_is_renamed_wherever_it_is_read(section, old_key, new_key, value):
    configs = [
        read_state(SAVE_PATH).config,
        parse_config({section: {old_key: value}}),
        parse_config({"version": 1, section: {old_key: value}}),
        load_config("quick", {f"{section}.{old_key}": value}),
        load_config("quick", {section: {old_key: value}}),
    ]
    assert {getattr(getattr(config, section), new_key) for config in configs} == {value}
    with pytest.raises(SpadesError, match=f"old name of {section}.{new_key}"):
        parse_config({section: {old_key: value, new_key: value}})


def test_version_1_config_file_keeps_every_value():
    config = load_config(str(RUN_DIRECTORY / "config.toml")).to_document()
    expected = {
        "seed": 0,
        "workers": 1,
        "device": "cpu",
        "precision": "auto",
        "worker_timeout_seconds": 300,
        "checkpoint_seconds": 1000,
        "keep_checkpoints": 5,
        "budget": {"hands": 128},
        "network": {"suit_width": 8, "table_width": 8, "table_blocks": 0, "card_width": 8}
        | {"bid_width": 0, "outcome_width": 0, "all_rules": False},
        "games": {
            "partners": {"self": 1},
            "opponents": {"self": 1},
            "random_action_probability": 0.15,
            "rule_randomization_probability": 0.15,
            "house_rule_probability": 0.5,
        },
    }
    assert {key: config[key] for key in expected} == expected
    assert (config["rules"]["target"], config["rules"]["hand_size"]) == (100, 4)
    assert {"hands": 32, "learning_rate": 0.004}.items() <= config["imitation"].items()
    algorithm = {"batch_hands": 32, "minibatch_count": 2, "critic_width": 8, "critic_blocks": 1}
    assert algorithm.items() <= config["algorithm"].items()


@pytest.mark.parametrize("path", [SAVE_PATH, *RUN_DIRECTORY.glob("saves/*")], ids=["0.2", "0.1"])
def test_every_tensor_of_version_1_save_reaches_trainer(path):
    """The names include each parameter's optimiser, so this also pins the parameter groups."""
    layer_names = {"facts": "feature_in", "stakes": "utility_in", "block": "blocks.0"}
    layer_names |= {"further.0": "blocks.1", "further.1": "blocks.2"}
    expected = {}
    for name, tensor in load_file(path).items():
        for old_name, new_name in layer_names.items():
            name = name.replace(f"critic.{old_name}.", f"critic.{new_name}.")
        expected[name] = tensor
    torch.testing.assert_close(load_trainer(path).gather_state().tensors, expected, rtol=0, atol=0)


def test_version_1_progress_is_renamed_and_round_trips(tmp_path):
    state = read_state(SAVE_PATH)
    progress = asdict(state.progress)
    assert progress.pop("seconds") == progress.pop("core_seconds") > 0
    assert progress == {
        "iteration": 6,
        "hand_count": 96,
        "imitation_hand_count": None,
        "self_play_start": 16 / 96,
        "warmup_start_iteration": 2,
    }
    write_state(tmp_path / "save", state)
    assert read_state(tmp_path / "save")[1:] == state[1:]


def test_version_1_critic_computes_same_values():
    """Pins the layout of the critic's and the equity model's inputs, and the order of PLAYERS."""

    def sample_action(game, seed):
        return sample_legal_action(game["table"], game["hands"][game["table"]["turn"]], seed)

    trainer = load_trainer(SAVE_PATH)
    rules, learner = trainer.config.rules, trainer.learner
    games = create_games(rules.to_record(), np.arange(56))
    for index, game in enumerate(games):
        for step in range(index):
            apply_action(game, sample_action(game, 100 * index + step))
    actions = torch.tensor([sample_action(game, 0) for game in games])
    seating = (torch.arange(224).reshape(56, 4) % 9).to(torch.int8)
    features, outcomes = encode_afterstates(
        rules, from_records(games, "cpu"), seating, torch.arange(56), actions
    )
    utilities = learner.equity.compute_utility(outcomes, 0.6)
    actual = {
        "players": PLAYERS,
        "critic_features_sha256": hashlib.sha256(features.numpy().tobytes()).hexdigest(),
        "values": learner.critic(features, utilities)[:, 0].tolist(),
    }
    assert_matches_golden(actual, "training-state-v1", tolerance=1e-4)


def test_version_1_run_resumes(tmp_path):
    directory = shutil.copytree(RUN_DIRECTORY, tmp_path / "run")
    assert get_saved_hand_count(directory) == 128
    assert run_training(directory, {"budget.hands": 192}, resume=True).hand_count == 192
