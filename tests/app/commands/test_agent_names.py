"""Commands evaluate exactly the agent that was named, and report which checkpoint played."""

import json
from pathlib import Path

import pytest

from spades_agents.evaluation import blunder_rate
from spades_agents.neural import calibration
from spades_agents.registry import load_agent
from spades_agents.single_seat import single_seat_env
from spades_app.report import runner
from tests.agents.helpers import advance_run, write_checkpoint

SHORT_MATCH = "--games 2 --max-hands 1 --workers 1"


@pytest.mark.parametrize(
    "command",
    [
        f"eval champion easy {SHORT_MATCH}",
        "eval champion --blunders --games 100",
        f"tournament champion easy {SHORT_MATCH}",
        "export champion --out bot --games 2",
        "bot champion",
    ],
)
def test_command_rejects_ambiguous_name(run_command, command):
    write_checkpoint("champion", 1)
    message = run_command(command, fails=True)
    assert "./champion" in message and "builtin:champion" in message


def test_run_called_champion_is_not_labelled_as_the_builtin(run_command):
    write_checkpoint("champion", 1)
    assert " ./champion " in run_command(f"eval easy ./champion {SHORT_MATCH}")


def test_default_bots_ignore_directories_with_their_names(run_command):
    write_checkpoint("run", 1)
    names = ["random", "easy", "normal", "hard"]
    for name in names:
        Path(name).mkdir()
    lines = run_command(f"eval run --json {SHORT_MATCH}").splitlines()
    assert [json.loads(line)["opponent"] for line in lines] == names
    tournament = json.loads(run_command(f"tournament builtin:normal run --json {SHORT_MATCH}"))
    assert tournament["anchor"] == "normal"
    assert blunder_rate("run", hands=500).cases
    assert calibration.measure_strength(load_agent("run").network, 1, 2, 0).opponent == "normal"
    single_seat_env().close()


@pytest.mark.parametrize("command", ["eval run easy normal", "tournament run"])
def test_report_survives_pruning(run_command, monkeypatch, command):
    for hand_count in (1, 2):
        write_checkpoint("run", hand_count)

    def play_and_prune(*arguments, play=runner.run_matches, **keywords):
        results = play(*arguments, **keywords)
        advance_run()
        return results

    monkeypatch.setattr(runner, "run_matches", play_and_prune)
    run_command(f"{command} --report report.html {SHORT_MATCH}")
    page = Path("report.html").read_text()
    assert "hands-1.safetensors" in page and "hands-2.safetensors" in page
    assert "hands-9" not in page


@pytest.mark.parametrize(
    "command",
    [
        f"eval run easy {SHORT_MATCH}",
        f"tournament run easy {SHORT_MATCH}",
        "eval run --blunders --games 500",
        "eval run --blunders --games 500 --json",
    ],
)
def test_output_names_the_checkpoint(run_command, command):
    path = write_checkpoint("run", 1)
    assert str(path) in run_command(command)


def test_module_that_a_python_agent_lacks_keeps_its_traceback(run_command, monkeypatch):
    monkeypatch.syspath_prepend(".")
    Path("lazy_agent.py").write_text("def create_agent():\n    import absent_library\n")
    with pytest.raises(ModuleNotFoundError, match="absent_library"):
        run_command(f"eval py:lazy_agent:create_agent easy {SHORT_MATCH}")
