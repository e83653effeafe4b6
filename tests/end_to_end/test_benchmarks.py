"""The benchmark command runs. Timings depend on the machine, so only their format is checked."""

import re
import subprocess
import sys

import pytest

from tests import ROOT


def run_benchmarks(*arguments):
    command = [sys.executable, "-m", "benchmarks", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


@pytest.mark.extended
def test_failed_section_is_reported_after_measured_rows():
    result = run_benchmarks("protocol", "--seconds=0", "--model=no-such-model")
    rows = re.findall(
        r"`spades bot normal` \| ([\d,]+) \| [1-9].* s \| [1-9][\d,]* MB", result.stdout
    )
    assert rows == ["1", "1,024"]
    assert result.returncode == 1
    assert "'no-such-model' is not an agent" in result.stderr


def test_unknown_section_is_rejected():
    result = run_benchmarks("bot")
    assert result.returncode == 2
    assert "there is no section 'bot'" in result.stderr
