"""A match plays one checkpoint of a run, even while the trainer adds and prunes others."""

import pytest

from spades_agents.evaluation import play_match, play_tournament
from tests.agents.helpers import advance_run, write_checkpoint


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("worker_count", [1, pytest.param(2, marks=pytest.mark.extended)])
def test_match_plays_one_checkpoint_while_the_run_advances(worker_count):
    path = write_checkpoint("run", 1)
    settings = {"games": 12, "max_hands": 2, "batch_size": 2}
    expected = play_match(str(path), "easy", **settings)
    result = play_match("run", "easy", workers=worker_count, progress=advance_run, **settings)
    assert result.margin == expected.margin
    assert result.to_json()["agent"] == "run"
    assert result.to_json()["checkpoints"] == {"agent": str(path)}


def test_tournament_survives_pruning():
    older_path, newest_path = (write_checkpoint("run", count) for count in (1, 2))
    names = [str(older_path), "run", "easy"]
    tournament = play_tournament(names, games=2, max_hands=1, progress=advance_run)
    assert tournament.to_json()["checkpoints"] == {"run": str(newest_path)}
