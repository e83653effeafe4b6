"""The training examples, with a tiny config."""

import re
import subprocess
from pathlib import Path

import pytest
from typer.testing import CliRunner

from spades_agents.run_layout import list_checkpoints
from spades_app.cli import app
from spades_train import load_config
from tests import ROOT
from tests.train.helpers import TINY, read_weights, run_example

pytestmark = pytest.mark.usefixtures("short_evaluations")


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_callback_example_stops_at_its_target(capsys):
    run_example("train_with_callback", "--config", TINY, "--target=0", "--games=2")
    assert "Stopped after 32 hands" in capsys.readouterr().out
    assert read_weights(Path("runs/callback/best.safetensors")) == read_weights(
        Path("runs/callback")
    )


def test_sweep_example_aligns_and_reports_the_seeds(capsys, monkeypatch):
    def run_in_process(command, check):
        assert (
            CliRunner()
            .invoke(app, [*command[3:], "--max-hands=1"], catch_exceptions=False)
            .exit_code
            == 0
        )

    monkeypatch.setattr(subprocess, "run", run_in_process)
    options = "--seeds=2", "--hands=64", "--checkpoints=2", "--games=2"
    run_example("seed_sweep", "--config", TINY, *options)
    assert [line[:9] for line in capsys.readouterr().out.splitlines()] == ["32 hands:", "64 hands:"]
    report = Path("runs/sweep/report.html").read_text()
    assert "Tournament of 5 agents" in report and "seed-1 64 hands" in report


def test_agents_example_trains_against_its_first_model(capsys, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")  # As Python does for a script.
    run_example("train_against_agents", "--config", TINY, "--hands=64", "--games=2")
    assert capsys.readouterr().out.count("points a hand") == 2
    opponents = load_config("runs/league/second/config.toml").games.opponents
    assert str(list_checkpoints(Path("runs/league/first"))[-1]) in opponents


def test_clone_example_measures_the_agreement(capsys):
    run_example("clone_records", "--config", TINY, "--games=8")
    assert re.search(r"matches \d+\.\d% of [1-9]\d* bids", capsys.readouterr().out)
