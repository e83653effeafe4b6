"""Parsing agent names."""

from pathlib import Path

import pytest

from spades_agents.run_layout import CHAMPION_PATH
from spades_agents.spec import (
    AgentKind,
    AgentSpec,
    format_path_name,
    parse_agent_name,
    resolve_checkpoint_path,
)
from spades_env.errors import SpadesError


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def create_run(name):
    """Create two empty checkpoint files, and return the path of the newer."""
    (directory := Path(name, "checkpoints")).mkdir(parents=True)
    for hand_count in (1, 2):
        (path := directory / f"hands-{hand_count}.safetensors").touch()
    return path


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("normal", AgentSpec("normal", AgentKind.BOT, "normal")),
        ("builtin:normal", AgentSpec("normal", AgentKind.BOT, "normal")),
        (
            "champion@Easy",
            AgentSpec("champion@Easy", AgentKind.CHAMPION, "champion", "easy"),
        ),
        ("model.onnx@0.6", AgentSpec("model.onnx@0.6", AgentKind.EXPORT, "model.onnx", "0.6")),
        ("cmd:bot a@easy", AgentSpec("cmd:bot a@easy", AgentKind.COMMAND, "bot a@easy")),
        ("py:bots:mine", AgentSpec("py:bots:mine", AgentKind.PYTHON, "bots:mine")),
        ("run@hard", AgentSpec("run@hard", AgentKind.RUN, "run", "hard")),
        ("model.onnx", AgentSpec("model.onnx", AgentKind.EXPORT, "model.onnx")),
    ],
)
def test_parse_agent_name_returns_kind_target_and_level(name, expected):
    create_run("run")
    Path("model.onnx").touch()
    assert parse_agent_name(name) == expected


@pytest.mark.parametrize("name", ["champion", "champion@easy", "normal"])
def test_ambiguous_name_is_rejected_with_both_spellings(name):
    create_run(name.removesuffix("@easy"))
    with pytest.raises(SpadesError, match=rf"\./{name} .* builtin:{name} "):
        parse_agent_name(name)
    assert parse_agent_name(f"./{name}").kind is AgentKind.RUN
    assert parse_agent_name(f"builtin:{name}").kind is not AgentKind.RUN


@pytest.mark.parametrize(
    "name", ["champion", "champion@easy", "easy", "cmd:x", "py:a:b", "builtin:hard", "a@b/c", "-x"]
)
def test_formatted_path_resolves_to_that_path(name):
    newest_path = create_run(name)
    for path in (Path(name), newest_path):
        assert resolve_checkpoint_path(format_path_name(path)) == newest_path
    assert resolve_checkpoint_path("builtin:champion") == CHAMPION_PATH


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("normal", "is a bot"),
        ("cmd:cat", "is a bot command"),
        ("py:bots:mine", "is a Python agent"),
        ("model.onnx", "is an export"),
        ("champion@easy", "give champion without a level"),
        ("champion@0", "give champion without a level"),
        ("champion@1.5", "strength must be from 0 to 1, not 1.5"),
        ("champion@nan", "there is no level 'nan'"),
        ("champion@esy", "did you mean 'easy'"),
        ("./champion", "no such checkpoint"),
        ("", "no such checkpoint"),
        ("builtin:champoin", "did you mean 'champion'"),
        ("..", "not a run directory"),
    ],
)
def test_resolve_checkpoint_path_rejects_other_names(name, message):
    Path("model.onnx").touch()
    with pytest.raises(SpadesError, match=message):
        resolve_checkpoint_path(name)
