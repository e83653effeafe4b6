from pathlib import Path

import numpy as np

from spades_agents.dataset import read_decisions
from tests.agents.test_dataset import SAMPLE_PATH


def test_command_writes_the_selected_arrays_over_an_earlier_dataset(run_command):
    run_command("dataset --out games.npz", str(SAMPLE_PATH))
    options = "--player easy --only target=150 --no-forced --reward points"
    run_command(f"dataset --out games.npz {options}", str(SAMPLE_PATH))
    expected = read_decisions(SAMPLE_PATH, players=["easy"], include_forced=False, reward="points")
    with np.load("games.npz") as arrays:
        np.testing.assert_equal(dict(arrays), expected.to_arrays())


def test_failed_command_changes_no_file(run_command):
    content = SAMPLE_PATH.read_text().replace("[271,126]", "[271,127]")
    Path("games.jsonl").write_text(content)
    message = run_command("dataset games.jsonl --out games.npz", fails=True)
    assert "games.jsonl, line 1: hand 2: scores: the actions give [271, 126]" in message
    assert "is not a dataset" in run_command("dataset games.jsonl --out games.jsonl", fails=True)
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"games.jsonl": content}
