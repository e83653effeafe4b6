"""`--record` and `--report` replace only files of their own kind, even if stdout is closed."""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from spades_agents.evaluation import play_match, read_games
from spades_agents.run_layout import CHAMPION_PATH
from spades_app.cli import main
from spades_env.errors import SpadesError
from tests import ROOT

SHORT_MATCH = "--games 2 --max-hands 1 --workers 1"
DATA_DIRECTORY = ROOT / "tests" / "compatibility" / "data"
EARLIER_OUTPUTS = {
    "--record": DATA_DIRECTORY / "games-v1.jsonl",
    "--report": DATA_DIRECTORY / "report-v1.html",
}


@pytest.mark.parametrize("command", ["eval", "tournament"])
@pytest.mark.parametrize("option", EARLIER_OUTPUTS)
def test_other_files_are_rejected_before_any_game(run_command, monkeypatch, command, option):
    monkeypatch.setattr("spades_agents.evaluation.match.play_duplicate_batch", None)
    contents = [
        CHAMPION_PATH.read_bytes(),
        b"<!doctype html>\n<title>My game</title>",
        b'{"version": 1}\n',
        b"\n",
        (DATA_DIRECTORY / "save-v1.json").read_bytes(),
        *(path.read_bytes() for key, path in EARLIER_OUTPUTS.items() if key != option),
    ]
    for content in contents:
        Path("user_file").write_bytes(content)
        message = run_command(f"{command} normal easy {option} user_file {SHORT_MATCH}", fails=True)
        assert "user_file exists and is not" in message
        assert Path("user_file").read_bytes() == content


@pytest.mark.parametrize("option", EARLIER_OUTPUTS)
def test_earlier_outputs_empty_files_and_devices_are_accepted(run_command, option):
    shutil.copy(EARLIER_OUTPUTS[option], "released")
    Path("empty").touch()
    for name in ("released", "empty", "empty", os.devnull):
        run_command(f"eval normal easy {option} {name} {SHORT_MATCH} --no-behaviour")
    assert Path("released").read_bytes() == Path("empty").read_bytes() != b""


def test_file_created_during_the_match_is_kept(tmp_path):
    path = tmp_path / "user_file.txt"
    with pytest.raises(SpadesError, match="is not a game record"):
        play_match("easy", "easy", games=2, record=path, progress=lambda _: path.write_text("x"))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["x"]


@pytest.mark.parametrize("command", ["eval", "eval --json", "tournament", "tournament --json"])
def test_files_are_written_when_the_output_pipe_is_closed(monkeypatch, command):
    monkeypatch.setattr("spades_app.progress.LOG_INTERVAL_SECONDS", 0)
    arguments = f"{command} normal easy random --report r.html --record g.jsonl {SHORT_MATCH}"
    monkeypatch.setattr(sys, "argv", ["spades", *arguments.split()])
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    with (
        suppress(BrokenPipeError),
        os.fdopen(write_descriptor, "w", buffering=1) as stdout,
        os.fdopen(os.dup(write_descriptor), "w", buffering=1) as stderr,
        monkeypatch.context() as patch,
        suppress(SystemExit),
    ):
        patch.setattr(sys, "stdout", stdout)
        patch.setattr(sys, "stderr", stderr)
        main()
    assert Path("r.html").read_text().rstrip().endswith("</html>")
    assert len(list(read_games("g.jsonl"))) == (4 if "eval" in command else 6)
