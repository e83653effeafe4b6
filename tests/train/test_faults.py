"""A run that is interrupted and resumed ends with the weights of an uninterrupted one."""

import resource
import shutil
import signal

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from spades_agents.neural.checkpoint import load_checkpoint
from spades_agents.run_layout import list_checkpoints
from spades_env.errors import SpadesError
from spades_train import Callback
from spades_train.algorithms.ppo import train_ppo
from tests.train.helpers import (
    get_saved_hand_count,
    list_saves,
    read_files,
    read_metrics,
    read_weights,
    run_training,
    start_training_process,
    wait_for_hands,
)


@pytest.fixture(scope="module")
def baseline_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("baseline_run")
    run_training(directory)
    return directory


@pytest.fixture(scope="module")
def partial_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("partial_run")
    while get_saved_hand_count(directory) < 320:
        assert not run_training(directory, resume=True, stop_after_seconds=0).is_finished
    return directory


@pytest.fixture
def partial_run_copy(partial_run, tmp_path):
    return shutil.copytree(partial_run, tmp_path / "run")


def test_weights_depend_on_seed_and_not_on_pauses(baseline_run, partial_run_copy, tmp_path):
    assert run_training(partial_run_copy, resume=True).is_finished
    assert read_weights(partial_run_copy) == read_weights(baseline_run)
    run_training(tmp_path / "other", {"seed": 1})
    assert read_weights(tmp_path / "other") != read_weights(baseline_run)


@pytest.mark.slow
def test_resume_after_signals_matches_baseline(baseline_run, tmp_path):
    options = "--set", "checkpoint_seconds=0.1"
    for number in (signal.SIGINT, signal.SIGKILL, signal.SIGTERM):
        process = start_training_process(tmp_path, "--resume", *options)
        wait_for_hands(tmp_path, get_saved_hand_count(tmp_path) + 64, process)
        if number == signal.SIGINT:
            with pytest.raises(SpadesError, match="another trainer is running"):
                run_training(tmp_path, resume=True)
        process.send_signal(number)
        output = process.communicate()[0]
        if number != signal.SIGKILL:
            assert process.returncode == 128 + number
            assert f"Saved after {get_saved_hand_count(tmp_path)} hands" in output
    run_training(tmp_path, resume=True)
    assert read_weights(tmp_path) == read_weights(baseline_run)


def test_resume_after_full_disk_matches_baseline(baseline_run, partial_run_copy):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    class FillDisk(Callback):
        def on_checkpoint(self, path):
            resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))

    try:
        with pytest.raises(SpadesError, match=f"cannot write {partial_run_copy}.*File too large"):
            run_training(partial_run_copy, resume=True, callbacks=[FillDisk()])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(partial_run_copy.rglob("*.spades-*"))
    run_training(partial_run_copy, resume=True)
    assert read_weights(partial_run_copy) == read_weights(baseline_run)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:-9] + bytes(9),
        pytest.param(lambda data: data[:-99], marks=pytest.mark.extended),
    ],
)
def test_resume_falls_back_to_previous_state(baseline_run, partial_run_copy, damage):
    for path in (list_saves(partial_run_copy)[-1], list_checkpoints(partial_run_copy)[-1]):
        path.write_bytes(damage(path.read_bytes()[:-9] + b"\1" * 9))
    run_training(partial_run_copy, resume=True)
    assert read_weights(partial_run_copy) == read_weights(baseline_run)

    log = EventAccumulator(str(partial_run_copy / "tensorboard")).Reload()
    steps = [event.step for event in log.Scalars("speed/hands_per_second")]
    assert steps == list(range(32, 641, 32))
    assert [row["hand_count"] for row in read_metrics(partial_run_copy)] == steps


def test_run_without_save_can_only_be_fine_tuned(partial_run_copy, tmp_path):
    shutil.rmtree(partial_run_copy / "saves")
    before = read_files(partial_run_copy)
    with pytest.raises(SpadesError, match="start_from"):
        run_training(partial_run_copy, resume=True)
    assert read_files(partial_run_copy) == before
    assert (
        run_training(
            tmp_path / "new", {"start_from": str(partial_run_copy)}, stop_after_seconds=0
        ).hand_count
        == 32
    )


def test_nan_loss_leaves_stored_models_unchanged(partial_run_copy, monkeypatch):
    def update_with_nan(learner, buffer, *arguments):
        buffer.returns[0] = torch.nan
        return train_ppo(learner, buffer, *arguments)

    before = read_files(partial_run_copy)
    monkeypatch.setattr("spades_train.trainer.train_ppo", update_with_nan)
    with pytest.raises(SpadesError, match="no longer finite"):
        run_training(partial_run_copy, resume=True)
    assert before.items() <= read_files(partial_run_copy).items()
    assert get_saved_hand_count(partial_run_copy) == 320


def test_used_directory_is_refused(partial_run_copy, tmp_path):
    before = read_files(partial_run_copy)
    with pytest.raises(SpadesError, match="already holds a run"):
        run_training(partial_run_copy)
    with pytest.raises(SpadesError, match="rules cannot change"):
        run_training(partial_run_copy, {"rules.target": 300}, resume=True)
    assert read_files(partial_run_copy) == before
    with pytest.raises(SpadesError, match="not empty"):
        run_training(tmp_path, resume=True)


def test_new_file_system_counts_as_empty_directory(tmp_path):
    (tmp_path / "lost+found").mkdir()
    assert run_training(tmp_path, stop_after_seconds=0).hand_count == 32


def test_renamed_copy_of_checkpoint_is_not_taken_for_newest(partial_run_copy):
    oldest, *_, newest = list_checkpoints(partial_run_copy)
    shutil.copy(oldest, oldest.with_name("hands-best.safetensors"))
    assert read_weights(partial_run_copy) == read_weights(newest)


def test_pruning_spreads_checkpoints_over_run(baseline_run):
    hand_counts = [load_checkpoint(path)[1].hands for path in list_checkpoints(baseline_run)]
    assert len(hand_counts) == 5
    assert [hand_counts[0], *hand_counts[-2:]] == [32, 608, 640]
    assert 128 < hand_counts[1] < hand_counts[2] < 576
    assert len(list_saves(baseline_run)) == 2


def test_log_holds_documented_tags(baseline_run):
    tags = EventAccumulator(str(baseline_run / "tensorboard")).Reload().Tags()["scalars"]
    assert set(tags) == {
        *(f"win_rate/{bot}{end}" for bot in ("normal", "easy") for end in ("", "_low", "_high")),
        *("play/nil_rate", "play/nil_success", "play/blind_nil_rate", "play/sets"),
        *("play/overtricks", "learning/entropy", "learning/kl", "learning/clip_fraction"),
        *("learning/value_loss", "learning/explained_variance", "learning/imitation_loss"),
        *("learning/bid_agreement", "learning/card_agreement", "speed/hands_per_second"),
        *("learning/mistake_loss", "learning/policy_loss", "learning/learning_rate"),
        *("learning/gradient_norm", "learning/critic_gradient_norm", "play/return"),
        *("time/seconds", "time/budget_fraction"),
    }
