"""The commands' thread counts, and their progress output when it is redirected."""

import os
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from spades_app.cli import app
from tests.agents.helpers import write_checkpoint


def test_command_starts_no_blas_threads():
    environment = {name: value for name, value in os.environ.items() if "THREADS" not in name}
    program = (
        "import os, psutil; from spades_app.cli import app;"
        "app(['bot', 'random'], standalone_mode=False); print(psutil.Process().num_threads())"
    )
    output = subprocess.check_output([sys.executable, "-c", program], input=b"", env=environment)
    assert int(output) == 1


@pytest.mark.parametrize("command", ["eval", "tournament"])
def test_redirected_progress_is_logged_only_after_an_interval(monkeypatch, command):
    arguments = [command, "normal", "easy", "--games=2", "--json"]
    monkeypatch.setattr("spades_app.progress.LOG_INTERVAL_SECONDS", 600)
    assert CliRunner().invoke(app, arguments).stderr == ""
    monkeypatch.setattr("spades_app.progress.LOG_INTERVAL_SECONDS", 0)
    assert CliRunner().invoke(app, arguments).stderr.endswith("Playing: 100%\n")


def test_redirected_export_logs_its_stages_and_its_checkpoint(monkeypatch):
    from spades_app.export import writer

    def write_package(network, levels, directory):
        (directory / "model.onnx").touch()
        return 0

    path = write_checkpoint("run", 1)
    monkeypatch.setattr(writer, "write_package", write_package)
    result = CliRunner().invoke(app, ["export", "run", "--out=bot", "--games=2"])
    assert "Calibrating the levels" in result.stderr and "Converting and checking" in result.stderr
    assert str(path) in result.stdout
