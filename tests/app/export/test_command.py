"""`spades export`, and an export as an agent."""

import copy
import json
import pickle
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
from typer.testing import CliRunner

from spades_agents.evaluation import play_match
from spades_agents.neural.checkpoint import save_checkpoint
from spades_agents.registry import load_model
from spades_app.cli import app
from spades_app.export import writer
from spades_env.errors import SpadesError
from spades_env.rules import Rules
from tests import ROOT
from tests.app.export.helpers import create_network


@pytest.fixture
def checkpoint_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("checkpoint") / "model.safetensors"
    save_checkpoint(path, create_network(Rules(target=50), all_rules=True))
    return path


def run_export(model, output_directory, *options):
    arguments = ["export", str(model), "--out", str(output_directory), "--games", "2", *options]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).output


def read_tree(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


def test_export_replaces_earlier_export_at_each_precision(checkpoint_path, tmp_path, reuse_trace):
    output_directory = tmp_path / "games" / "bot"
    assert "of 2 games against the normal bot" in run_export(checkpoint_path, output_directory)
    manifest = json.loads((output_directory / "package.json").read_text())
    assert manifest["spades"]["levels"]["normal"]["games"] == 2
    assert manifest["license"] == "MIT"
    assert (output_directory / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()
    assert not (output_directory / "LICENSE").is_symlink()

    (output_directory / "notes.txt").write_text("mine")
    sizes = [(output_directory / "model.onnx").stat().st_size]
    for option in ("--half", "--float32"):
        run_export(checkpoint_path, output_directory, option)
        sizes.append((output_directory / "model.onnx").stat().st_size)
    weight_count = sum(weights.numel() for weights in create_network(Rules(), True).parameters())
    assert np.diff(sizes) / weight_count == pytest.approx([1, 2], rel=0.15)
    assert (output_directory / "notes.txt").read_text() == "mine"
    assert list(tmp_path.iterdir()) == [output_directory.parent]
    assert list(output_directory.parent.iterdir()) == [output_directory]


def test_invalid_options_are_rejected(checkpoint_path, tmp_path):
    assert "not both" in run_export(checkpoint_path, tmp_path / "bot", "--half", "--float32")
    for preset, expected_message in (
        ("cutthroat", "this game has players=3"),
        ("x", "unknown preset"),
    ):
        with pytest.raises(SpadesError, match=expected_message):
            run_export(checkpoint_path, tmp_path / "bot", "--rules", preset)
    assert not read_tree(tmp_path)


@pytest.mark.parametrize("name", ["notes.txt", "package.json", "model.onnx"])
def test_unrelated_directory_or_file_is_rejected(checkpoint_path, tmp_path, name):
    (tmp_path / name).write_text('{"name": "spades"}')
    expected = read_tree(tmp_path)
    for output_directory in (tmp_path, tmp_path / name):
        with pytest.raises(SpadesError, match="not an earlier export"):
            run_export(checkpoint_path, output_directory)
    assert read_tree(tmp_path) == expected


@pytest.mark.parametrize("layer_name", ["card_hidden", "outcome_head.out"])
def test_failed_check_changes_no_file(
    layer_name, checkpoint_path, export_directory, tmp_path, reuse_trace, monkeypatch
):
    def convert_corrupted_network(network, *arguments, convert_to_onnx=writer.convert_to_onnx):
        network = copy.deepcopy(network)
        network.get_submodule(layer_name).bias.data += 1
        return convert_to_onnx(network, *arguments)

    monkeypatch.setattr(writer, "convert_to_onnx", convert_corrupted_network)
    output_directory = shutil.copytree(export_directory, tmp_path / "bot")
    expected = read_tree(tmp_path)
    with pytest.raises(SpadesError, match="differs from the checkpoint"):
        run_export(checkpoint_path, output_directory)
    assert read_tree(tmp_path) == expected


def test_only_checkpoint_is_accepted(export_directory, tmp_path):
    cases = {
        "normal": "is a bot",
        export_directory: "an export already",
        "champion@easy": "all three levels",
        tmp_path / "absent": "no such checkpoint",
    }
    for model, expected_message in cases.items():
        with pytest.raises(SpadesError, match=expected_message):
            run_export(model, tmp_path / "new" / "bot")
    assert not read_tree(tmp_path)


def test_export_plays_without_importing_torch(export_directory):
    program = (
        "import sys; from spades_agents.evaluation import play_match;"
        "print(play_match(sys.argv[1], 'easy', games=2).games, 'torch' in sys.modules)"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", program, f"{export_directory}@normal"], text=True
    )
    assert output.split() == ["2", "False"]


def test_export_agent_pickles_and_rejects_other_house_rules(export_directory):
    agent = pickle.loads(pickle.dumps(load_model(f"{export_directory}@easy")))
    assert (agent.name, agent.level) == (f"{export_directory}@easy", "easy")
    with pytest.raises(SpadesError, match=r"players=3.*spades train cutthroat"):
        play_match(agent, "easy", rules=Rules.parse({"preset": "cutthroat"}))


def test_invalid_onnx_file_is_rejected(export_directory, tmp_path):
    model, path = onnx.load(export_directory / "model.onnx"), tmp_path / "model.onnx"
    metadata = json.loads(model.metadata_props[0].value)
    cases = {
        "not one from": "[]",
        "format version 2": json.dumps(metadata | {"version": 2}),
        "has invalid metadata": json.dumps(metadata | {"rules": {"players": 5}}),
        "do not fit": json.dumps(metadata | {"rules": {"players": 3}}),
    }
    for expected_message, text in cases.items():
        model.metadata_props[0].value = text
        onnx.save(model, path)
        with pytest.raises(SpadesError, match=expected_message):
            load_model(str(tmp_path))
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(SpadesError, match="damaged"):
        load_model(str(path))
