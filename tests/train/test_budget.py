"""What a run trains, whatever its budget and however it is resumed."""

import shutil

import pytest

from spades_agents.neural.checkpoint import load_checkpoint
from spades_agents.run_layout import list_checkpoints
from spades_env.errors import SpadesError
from spades_train.schedules import compute_hyperparameters
from tests.train.helpers import (
    list_saves,
    read_files,
    read_weights,
    run_training,
)


@pytest.fixture(scope="module")
def finished_run(tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("finished")
    run_training(output_directory, {"budget.hands": 128})
    return output_directory


@pytest.fixture
def run_copy(finished_run, tmp_path):
    return shutil.copytree(finished_run, tmp_path / "run")


def test_clone_does_not_depend_on_budget(tmp_path, caplog):
    imitation = {"imitation.hands": 160}
    run_training(tmp_path / "enough", imitation | {"budget.hands": 160})
    for name, budget in {"hands": 32, "minutes": 1e-9}.items():
        caplog.clear()
        assert (
            run_training(tmp_path / name, imitation | {f"budget.{name}": budget}).hand_count == 160
        )
        assert read_weights(tmp_path / name) == read_weights(tmp_path / "enough")
        assert "past its budget" in caplog.text


@pytest.mark.parametrize(
    "budget", [{"budget.hands": 1}, {"budget.hands": 160}, {"budget.minutes": 1e-9}], ids=str
)
def test_short_fine_tune_updates_policy(finished_run, tmp_path, budget):
    run_training(tmp_path, {"start_from": str(finished_run), "rules.double_nil": True} | budget)
    before, after = read_weights(finished_run), read_weights(tmp_path)
    assert all(before[name] != after[name] for name in ("bid_out.weight", "card_out.weight"))
    assert load_checkpoint(tmp_path)[0].rules.double_nil


def test_fine_tune_starts_from_checkpoint_weights(finished_run, tmp_path):
    overrides = {"start_from": str(finished_run)}
    run_training(
        tmp_path / "tuned", overrides, stop_after_seconds=0
    )  # Only the critic learns in the first batch.
    assert read_weights(tmp_path / "tuned") == read_weights(finished_run)
    with pytest.raises(SpadesError, match="is for 4 players, and these rules have 6"):
        run_training(tmp_path / "refused", overrides | {"rules.players": 6})


def test_start_from_mid_run_checkpoint_gets_full_budget(finished_run, tmp_path):
    run_training(
        tmp_path, {"start_from": str(list_checkpoints(finished_run)[1]), "budget.hands": 128}
    )
    assert [load_checkpoint(path)[1].hands for path in list_checkpoints(tmp_path)] == [
        32,
        64,
        96,
        128,
    ]


@pytest.mark.parametrize(
    "overrides",
    [{"budget.minutes": 1e-9}, {"budget.hands": 64}, {"algorithm.learning_rate": 0.1}],
    ids=str,
)
def test_resume_refuses_change_that_would_train_nothing(run_copy, overrides):
    before = read_files(run_copy)
    with pytest.raises(SpadesError, match="nothing to train"):
        run_training(run_copy, overrides, resume=True)
    assert read_files(run_copy) == before


def test_resume_refuses_single_checkpoint_without_save(run_copy):
    for path in list_saves(run_copy) + list_checkpoints(run_copy)[:-1]:
        path.unlink()
    before = read_files(run_copy)
    with pytest.raises(SpadesError, match="holds no save"):
        run_training(run_copy, {"budget.hands": 256}, resume=True)
    assert read_files(run_copy) == before


def test_resume_rewrites_checkpoint_of_last_save(finished_run, run_copy):
    list_checkpoints(run_copy)[-1].unlink()  # as after a crash between the two files
    assert run_training(run_copy, resume=True).is_finished
    assert read_weights(run_copy) == read_weights(finished_run)


def test_extended_run_anneals_over_new_budget(tmp_path, monkeypatch):
    def record_fraction(config, fraction, *rest):
        fractions.append(fraction)
        return compute_hyperparameters(config, fraction, *rest)

    fractions = []
    overrides = {"budget.hands": 64, "outcomes.budget_fraction": 0}
    run_training(tmp_path, overrides)  # 32 hands of imitation, and 32 of self-play.
    monkeypatch.setattr("spades_train.trainer.compute_hyperparameters", record_fraction)
    run_training(tmp_path, {"budget.hands": 160}, resume=True)
    assert fractions == pytest.approx([1 / 4, 2 / 4, 3 / 4])
