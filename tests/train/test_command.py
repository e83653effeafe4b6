import json
import shlex

from typer.testing import CliRunner

from spades_app.cli import app
from tests.train.helpers import (
    TINY,
)


def invoke_cli(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def test_suggested_command_measures_trained_model_and_rules(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rules = "--set", "jokers=true", "--set", "rules.blind_nil=off"
    output = invoke_cli("train", TINY, "--out", "./champion", *rules)
    suggested = shlex.split(output.partition("To measure the model: spades ")[2])
    result = json.loads(invoke_cli(*suggested, "easy", "--games=2", "--max-hands=2", "--json"))
    assert result["agent"] == "./champion"
    expected = {"hand_size": 4, "target": 20, "jokers": True, "blind_nil": "off"}
    assert expected.items() <= result["rules"].items()
