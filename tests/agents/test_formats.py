"""`StoredFormat`, and its use by the loaders of game records, checkpoints and exports."""

import pytest

from spades_agents.arena import records
from spades_agents.formats import StoredFormat
from spades_agents.neural import checkpoint, onnx_agent
from spades_env.errors import SpadesError
from tests import ROOT

DATA_DIRECTORY = ROOT / "tests" / "compatibility" / "data"
NOTE_FORMAT = StoredFormat(
    "note",
    (lambda old: {"text": old["body"]}, lambda old: {"lines": old["text"].splitlines()}),
)


def test_version_counts_upgrade_steps():
    assert (StoredFormat("note").version, NOTE_FORMAT.version) == (1, 3)


@pytest.mark.parametrize(
    "document",
    [
        {"version": 1, "body": "a\nb"},
        {"version": 2, "text": "a\nb"},
        {"version": 3, "lines": ["a", "b"]},
    ],
)
def test_upgrade_applies_remaining_steps_in_order(document):
    original = dict(document)
    assert NOTE_FORMAT.upgrade(document) == {"version": 3, "lines": ["a", "b"]}
    assert document == original


def test_upgrade_rejects_newer_version():
    with pytest.raises(SpadesError, match=r"newer release.*note format version 4.*up to 3"):
        NOTE_FORMAT.upgrade({"version": 4})


@pytest.mark.parametrize(
    "document", [{}, *({"version": value} for value in (0, -1, True, 1.0, "1", [1]))], ids=str
)
def test_upgrade_rejects_invalid_version(document):
    with pytest.raises(SpadesError, match="note format version must be an integer from 1 to 3"):
        NOTE_FORMAT.upgrade(document)


def add_upgrade_step(monkeypatch, module, format_name, **changes):
    stored_format = getattr(module, format_name)
    steps = (*stored_format.upgrade_steps, lambda old: old | changes)
    monkeypatch.setattr(module, format_name, StoredFormat(stored_format.name, steps))


def test_record_loader_applies_upgrade_steps(monkeypatch):
    add_upgrade_step(monkeypatch, records, "RECORD_FORMAT", players=list("NESW"))
    games = records.read_games(DATA_DIRECTORY / "games-v1.jsonl")
    assert [game.players for game in games] == [list("NESW")] * 2


def test_checkpoint_loader_applies_upgrade_steps(monkeypatch):
    add_upgrade_step(monkeypatch, checkpoint, "CHECKPOINT_FORMAT", hands=7)
    _, metadata = checkpoint.load_checkpoint(DATA_DIRECTORY / "checkpoint-v1.safetensors")
    assert (metadata.version, metadata.hands) == (checkpoint.CHECKPOINT_FORMAT.version, 7)


def test_export_loader_applies_upgrade_steps(monkeypatch):
    add_upgrade_step(monkeypatch, onnx_agent, "EXPORT_FORMAT", house_flags=[])
    metadata = onnx_agent.ExportAgent(DATA_DIRECTORY / "export-v1.onnx").metadata
    assert (metadata.version, metadata.house_flags) == (onnx_agent.EXPORT_FORMAT.version, [])
