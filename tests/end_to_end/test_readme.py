"""The README's examples run, and the manual's relative links resolve.

`tests/app/export/test_hosts.py` runs the JavaScript, and `tests/app/table` opens the table.
"""

import re
import shlex
import subprocess

import pytest
from typer.testing import CliRunner

from spades_app.cli import app
from tests import ROOT

SHORTENING_OPTIONS = {
    "train": [
        "--minutes=0.01",
        "--set=workers=1",
        "--set=imitation.hands=256",
        "--set=algorithm.batch_hands=64",
        "--set=rules.target=50",  # Shortens the games that calibrate the export.
    ],
    "eval": ["--games", "10", "--max-hands", "3"],
    "export": ["--games", "2"],
    "play": ["--help"],
}


def read_examples(language):
    readme = (ROOT / "README.md").read_text("utf-8")
    return "".join(re.findall(rf"```{language}\n(.*?)```", readme, re.DOTALL))


def test_python_examples_run():
    namespace = {}
    exec(read_examples("python"), namespace)
    assert namespace["rewards"].shape == (4096, 3)


@pytest.mark.slow
def test_shell_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in read_examples("sh").splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program == "spades":
            options = SHORTENING_OPTIONS[arguments[0]]
            result = CliRunner().invoke(app, [*arguments, *options], catch_exceptions=False)
            assert result.exit_code == 0, result.output
        else:
            subprocess.run(["sh", "-n", ROOT / program], check=True)
    assert (tmp_path / "report.html").is_file()
    assert (tmp_path / "spades-bot/model.onnx").is_file()


@pytest.mark.parametrize(
    "page_path", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda path: path.name
)
def test_relative_links_resolve(page_path):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page_path.read_text("utf-8")):
        assert (page_path.parent / target).exists(), target
