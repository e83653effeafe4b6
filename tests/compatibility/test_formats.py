"""Every version 1 file loads with its full content, and new files keep the stored names."""

import json
import shutil

from fastapi.testclient import TestClient
from safetensors import safe_open
from typer.testing import CliRunner

from spades_agents.evaluation import play_match, read_games
from spades_agents.neural.checkpoint import load_checkpoint, save_checkpoint
from spades_agents.registry import load_agent
from spades_app.cli import app
from spades_app.table.server import create_app
from spades_app.table.session import Session
from spades_env import Rules
from spades_env.engine.actions import ACTION_NAMES
from spades_env.engine.cards import format_cards
from tests.compatibility.golden import (
    DATA_DIRECTORY,
    add_scoring_defaults,
    assert_matches_golden,
    compute_probabilities,
    read_export_interface,
    read_json_lines,
    select_actions,
)
from tests.env.reference import SCORING_DEFAULTS

RECORD, SAVE, EXPORT, CHECKPOINT = (
    DATA_DIRECTORY / name
    for name in ("games-v1.jsonl", "save-v1.json", "export-v1.onnx", "checkpoint-v1.safetensors")
)
VIEWS = read_json_lines("views.jsonl")


def test_record_content():
    for game, stored in zip(read_games(RECORD), read_json_lines(RECORD.name), strict=True):
        assert game.rules == Rules.parse(stored["rules"])
        assert (game.players, game.winner) == (stored["players"], stored["winner"])
        scores = [0, 0]
        for hand, stored_hand in zip(game.hands, stored["hands"], strict=True):
            state, actions = hand["dealt"], hand["actions"][: hand["length"]]
            assert state["table"]["dealer"] == stored_hand["dealer"]
            assert state["table"]["scores"][:2].tolist() == scores
            assert list(map(format_cards, state["hands"][:4].tolist())) == stored_hand["deal"]
            assert [ACTION_NAMES[action] for action in actions] == stored_hand["actions"]
            scores = stored_hand["scores"]
        assert game.scores == scores


def test_record_transcript():
    result = CliRunner().invoke(app, ["replay", str(RECORD), "--game", "1"])
    assert RECORD.with_suffix(".txt").read_text("utf-8").rstrip() in result.stdout


def test_new_record_keeps_its_format(tmp_path):
    path = tmp_path / "games.jsonl"
    play_match("random", "easy", rules=Rules(hand_size=3), games=2, max_hands=2, record=path)
    assert_matches_golden(list(map(json.loads, path.read_text().splitlines())), "new-record")


def test_saved_game_content(tmp_path):
    shutil.copy(SAVE, tmp_path / "game-sample.json")
    server = create_app(Session("normal", tmp_path, {}))
    with TestClient(server, base_url="http://127.0.0.1:8752") as client:
        state = client.get("/api/state").json()
        keys = ("rules", "view", "level", "hand_number", "turn", "trick", "last_trick", "sheet")
        assert {name: state["rules"].pop(name) for name in SCORING_DEFAULTS} == SCORING_DEFAULTS
        assert_matches_golden({key: state[key] for key in keys}, "save-v1-state")
        move = {"token": state["token"], "action": "6D"}
        assert client.post("/api/move", json=move).is_success
    expected = json.loads(SAVE.read_text())
    expected["hands"][-1].append("6D")
    assert json.loads((tmp_path / "game-sample.json").read_text()) == expected


def compute_model_outputs(name):
    agent = load_agent(name)
    return {
        "actions": select_actions(agent, VIEWS),
        "probabilities": [compute_probabilities(agent, view) for view in VIEWS[::4]],
    }


def test_export_content():
    outputs = compute_model_outputs(str(EXPORT))
    for level in ("easy", "normal"):
        outputs[level] = select_actions(load_agent(f"{EXPORT}@{level}"), VIEWS)
    assert_matches_golden(outputs, "export-v1-outputs", tolerance=1e-4)
    loaded = json.loads(load_agent(str(EXPORT)).metadata.model_dump_json())
    new_keys = {"all_rules": False, "joker_cards": None, "predicts_outcomes": False}
    assert loaded == add_scoring_defaults(read_export_interface(EXPORT)["metadata"]) | new_keys


def read_checkpoint_header(path):
    with safe_open(path, "np") as file:
        return sorted(file.keys()), json.loads(file.metadata()["spades"])


def upgrade_checkpoint_metadata(document):
    network = document["network"] | {"bid_width": 0, "outcome_width": 0, "all_rules": False}
    return add_scoring_defaults(document) | {"version": 2, "network": network}


def test_checkpoint_content():
    outputs = compute_model_outputs(str(CHECKPOINT))
    assert_matches_golden(outputs, "checkpoint-v1-outputs", tolerance=1e-4)
    _, metadata = load_checkpoint(CHECKPOINT)
    _, header = read_checkpoint_header(CHECKPOINT)
    assert metadata.model_dump() == upgrade_checkpoint_metadata(header["notes"])


def test_new_checkpoint_keeps_tensor_and_header_names(tmp_path):
    network, _ = load_checkpoint(CHECKPOINT)
    path = tmp_path / "new.safetensors"
    save_checkpoint(path, network, hands=128, seconds=1.5, core_seconds=3.0)
    tensor_names, header = read_checkpoint_header(CHECKPOINT)
    header["notes"] = upgrade_checkpoint_metadata(header["notes"])
    assert read_checkpoint_header(path) == (tensor_names, header)
