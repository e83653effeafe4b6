import sys

import pytest

from spades_app.cli import main


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run_command(capsys, monkeypatch):
    """Runs `spades`. Returns its stdout, or with `fails` all its output and its error message."""

    def run_command(command_line, *unsplit_arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["spades", *command_line.split(), *unsplit_arguments])
        with pytest.raises(SystemExit) as exit_info:
            main()
        output, exit_code = capsys.readouterr(), exit_info.value.code
        assert bool(exit_code) == fails, (exit_code, output.err)
        return f"{output.out}{output.err}{exit_code}" if fails else output.out

    return run_command
