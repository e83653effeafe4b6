"""Training with `network.factory`, and the examples and code of docs/networks.md."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import spades_train
from spades_agents.evaluation import play_match
from spades_agents.neural.checkpoint import load_checkpoint
from spades_agents.neural.custom_network import create_network
from spades_app.cli import app
from spades_env import SpadesError
from spades_train.config_file import load_config
from spades_train.run.directory import RunDirectory
from spades_train.run.resume import resolve_run
from tests import ROOT
from tests.train.helpers import TINY, run_example, run_training

pytestmark = pytest.mark.usefixtures("short_evaluations")

MLP = "tests.agents.neural.factories:AwkwardMlp"
SETTINGS = {"network.factory": MLP, "budget.hands": 160}


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(ROOT / "examples"), *sys.path])


@pytest.fixture(scope="module")
def baseline_run(tmp_path_factory, short_evaluations):
    directory = tmp_path_factory.mktemp("baseline_run")
    run_training(directory, SETTINGS)
    return directory


def to_lists(weights):
    return {name: weight.tolist() for name, weight in weights.items()}


def read_weights(path):
    return to_lists(load_checkpoint(path, MLP)[0].state_dict())


def run_command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def test_self_play_trains_the_module_and_resumes_exactly(baseline_run):
    run, history = Path("run"), []
    while not run_training(run, SETTINGS, resume=True, stop_after_seconds=0).is_finished:
        history.append(read_weights(run))
    weights = read_weights(run)
    assert len(history) > 2 and weights == read_weights(baseline_run)
    assert weights["module.hidden.0.weight"] != history[-1]["module.hidden.0.weight"]
    assert weights["module.frozen.weight"] == history[0]["module.frozen.weight"]
    assert weights["logit_scale"] < history[0]["logit_scale"] / 2


def test_run_from_elsewhere_imports_only_the_users_factory(baseline_run):
    run = shutil.copytree(baseline_run, Path("run"))
    Path("payload.py").write_text("open('executed', 'w').close()")
    with pytest.raises(SpadesError, match=f"add --set network.factory={MLP}"):
        run_training(Path("tuned"), {"start_from": "run"})
    (run / "config.toml").write_text((run / "config.toml").read_text().replace(MLP, "payload:f"))
    for _ in range(2):  # With saves, and as a run that has yet to start.
        with pytest.raises(SpadesError, match=r"add --set network\.factory=payload:f"):
            run_training(run, resume=True)
        for name in ("saves", "checkpoints"):
            shutil.rmtree(run / name, ignore_errors=True)
    assert not Path("executed").exists()


def test_resume_imports_no_opponents_factory_unasked(baseline_run):
    settings = {"games.opponents": {f"{baseline_run}+{MLP}": 1}, "imitation.hands": 0}
    run_training(Path("run"), settings, stop_after_seconds=0)
    with pytest.raises(SpadesError, match=f"{MLP}', and resuming runs no code"):
        run_training(Path("run"), resume=True)


def test_exploit_fine_tunes_the_agents_own_network(baseline_run):
    options = ["--set=hand_size=4", "--set=target=30", "--set=workers=1", "--games=2", "--json"]
    options += [f"--set={text}" for text in ("budget.hands=16", "algorithm.batch_hands=16")]
    summary = run_command("exploit", f"{baseline_run}+{MLP}", "--out=response", *options)
    assert json.loads(summary.splitlines()[-1])["best_response"].endswith(f"+{MLP}")


def test_start_from_takes_the_weights_if_they_fit(baseline_run):
    settings, directory = SETTINGS | {"start_from": str(baseline_run)}, RunDirectory(Path("new"))
    spec = resolve_run(TINY, settings, directory, False)
    assert to_lists(spec.initial_weights) == read_weights(baseline_run)
    with pytest.raises(SpadesError, match="start_from: the weights do not fit"):
        resolve_run(TINY, settings | {"rules.hand_size": 5}, directory, False)


def test_commands_take_a_run_with_its_factory(baseline_run):
    name, options = f"{baseline_run}+{MLP}", ["--set=hand_size=4", "--games=2", "--max-hands=1"]
    assignments = [f"--set={key}={value}" for key, value in SETTINGS.items()]
    assert f"eval {name} " in run_command(
        "train", TINY, "--out", baseline_run, "--resume", *assignments
    )
    run_command("eval", name, "easy", "--report=report.html", *options)
    assert "160 hands" in run_command("tournament", name, "--checkpoints=2", *options)


def test_transformer_example_trains_and_plays(capsys, monkeypatch):
    tiny = {"rules.hand_size": 4, "rules.target": 30}
    monkeypatch.setattr(spades_train, "load_config", lambda _, keys: load_config(TINY, keys | tiny))
    run_example("custom_network", "run", 64, 2)
    assert "of 2 games against easy" in capsys.readouterr().out


def test_external_policy_example_plays_from_the_command_line(capsys):
    play_match("easy", "easy", games=2, max_hands=2, record="games.jsonl")
    run_command("dataset", "games.jsonl", "--out=games.npz")
    run_example("external_policy", "games.npz")
    rows = re.findall(r"(\w+): ours (\S+), the champion's (\S+)", capsys.readouterr().out)
    cards, *columns = zip(*rows, strict=True)
    assert cards == ("2C", "9C", "AC")
    assert [sum(map(float, column)) for column in columns] == pytest.approx([1, 1], abs=0.02)
    run_command("eval", "py:external_policy:load_policy", "easy", "--games=2", "--max-hands=1")


def test_documented_code_runs():
    page, names = (ROOT / "docs" / "networks.md").read_text("utf-8"), {}
    factory, *blocks = re.findall("```python\n(.*?)```", page, re.S)
    Path("my_network.py").write_text(factory)
    config = load_config("quick", {"network.factory": "my_network:Mlp"})
    assert create_network(config.rules, config.network).module.out.out_features == 68
    exec("".join(blocks), names)
    assert names["masks"].sum() == 6
