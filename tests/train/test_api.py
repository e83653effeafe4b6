"""Training from Python: callbacks, the JSON log, threads, and checkpoints at fixed hand counts."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from spades_agents.neural.checkpoint import load_checkpoint
from spades_agents.run_layout import list_checkpoints
from spades_env.errors import SpadesError
from spades_train import Callback, load_config, train
from spades_train.run import loop
from tests.train.helpers import (
    TINY,
    create_trainer,
    get_saved_hand_count,
    read_files,
    read_metrics,
    read_weights,
)

pytestmark = pytest.mark.usefixtures("short_evaluations")

CONFIG = load_config(TINY, {"budget.hands": 160})
SCRIPT = f"""
from spades_train import Callback, load_config, train
from spades_train.run import loop

class Stop(Callback):
    def on_metrics(self, hand_count, metrics):
        return hand_count < 128

print("started")
loop.LOG_INTERVAL_SECONDS = 0
config = load_config({TINY!r}, {{"workers": 2, "checkpoint_seconds": 1000}})
print(train(config, "run", callbacks=[Stop()]).hand_count)
"""


class Recorder(Callback):
    def __init__(self):
        self.rows, self.paths = [], []

    def on_metrics(self, hand_count, metrics):
        self.rows.append({"hand_count": hand_count} | metrics)

    def on_checkpoint(self, path):
        self.paths.append(path)


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    """A run in a thread, with its directory as a `str`."""
    directory, recorder = tmp_path_factory.mktemp("baseline"), Recorder()
    with ThreadPoolExecutor() as pool:
        result = pool.submit(train, CONFIG, str(directory), callbacks=[recorder]).result()
    return directory, recorder, result


def test_result_and_callback_name_the_checkpoints(baseline):
    directory, recorder, result = baseline
    assert (result.hand_count, result.is_finished) == (160, True)
    assert recorder.paths == list_checkpoints(directory)
    assert load_checkpoint(result.checkpoint_path)[1].hands == 160


def test_callback_json_and_tensorboard_get_the_same_values(baseline):
    directory, recorder, _ = baseline
    assert read_metrics(directory) == recorder.rows
    log = EventAccumulator(str(directory / "tensorboard")).Reload()
    for tag in {tag for row in recorder.rows for tag in row} - {"hand_count"}:
        expected = {row["hand_count"]: row[tag] for row in recorder.rows if tag in row}
        assert {event.step: event.value for event in log.Scalars(tag)} == pytest.approx(expected)


def test_logged_learning_rate_follows_the_documented_schedule(baseline):
    rates = [row["learning/learning_rate"] for row in baseline[1].rows[1:]]
    # Self-play spans 20% to 96% of the budget. Its rate is 0 until two warm-up iterations begin.
    assert rates == pytest.approx([0, 0, 0.005 / 2 * (1 - 0.4 / 0.76), 0.005 * (1 - 0.6 / 0.76)])


def test_logged_return_is_the_mean_margin_when_only_points_count():
    overrides = {"imitation.hands": 0, "algorithm.win_weight": [0, 0], "bag_penalty": False}
    trainer = create_trainer(
        load_config(CONFIG, overrides | {"games.rule_randomization_probability": 0})
    )
    total, hand_count = trainer.run_iteration()["play/return"]
    scores = trainer.game_batch.state_dict()["scores"]
    assert hand_count == 32
    assert total == pytest.approx((scores[:, 0] - scores[:, 1]).sum().item() / 100, abs=1e-4)


@pytest.mark.parametrize("method", ["on_metrics", "on_checkpoint"])
def test_false_stops_the_run_after_a_save(method, baseline, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "LOG_INTERVAL_SECONDS", 0)
    callback, results = Callback(), iter([None, True, False])
    setattr(callback, method, lambda *_: next(results))
    config = load_config(CONFIG, {"checkpoint_seconds": 1000 if method == "on_metrics" else 0})
    result = train(config, tmp_path, callbacks=[callback])
    assert (result.hand_count, result.is_finished) == (96, False)
    assert get_saved_hand_count(tmp_path) == 96

    with (tmp_path / "metrics.jsonl").open("a") as file:  # As if the run had crashed later.
        file.write('{"hand_count": 128, "play/sets": 9}\n{"hand_cou')
    assert read_weights(train(config, tmp_path, resume=True).checkpoint_path) == read_weights(
        baseline[0]
    )
    assert [(row["hand_count"], row.get("play/return")) for row in read_metrics(tmp_path)] == [
        (row["hand_count"], row.get("play/return")) for row in baseline[1].rows
    ]


def test_interrupt_is_raised_after_a_save(tmp_path, request):
    # A shell's background job starts with SIGINT ignored.
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous_handler))
    callback = Callback()
    callback.on_checkpoint = lambda _: signal.raise_signal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        train(CONFIG, tmp_path, callbacks=[callback])
    assert get_saved_hand_count(tmp_path) == 64


def test_resume_uses_the_given_config_and_the_network_of_start_from(baseline, tmp_path):
    config = load_config("quick", {"start_from": str(baseline[0]), "workers": 1, "hand_size": 4})
    config = load_config(config, {"algorithm.batch_hands": 16})
    train(config, tmp_path, stop_after_seconds=0)
    before = read_files(tmp_path)
    with pytest.raises(SpadesError, match="seed cannot change"):
        train(load_config(config, {"seed": 1}), tmp_path, resume=True)
    assert read_files(tmp_path) == before
    config = load_config(config, {"algorithm.clip_range": 0.1})
    assert train(config, tmp_path, resume=True, stop_after_seconds=0).hand_count == 32
    assert load_config(tmp_path / "config.toml").algorithm.clip_range == 0.1


@pytest.mark.parametrize("checkpoint_seconds", [0, 1000])
def test_checkpoints_at_hand_counts_do_not_depend_on_time(checkpoint_seconds, tmp_path):
    overrides = {"checkpoint_hands": 50, "checkpoint_seconds": checkpoint_seconds}
    train(load_config(CONFIG, overrides | {"keep_checkpoints": 3, "budget.hands": 192}), tmp_path)
    expected = [64, 128, 160, 192]  # Batches have 32 hands.
    assert [load_checkpoint(path)[1].hands for path in list_checkpoints(tmp_path)] == expected
    rows = read_metrics(tmp_path)
    assert {row["hand_count"] for row in rows if "win_rate/normal" in row} >= {*expected}


@pytest.mark.parametrize(
    ("config", "callbacks", "message"),
    [
        ({"seed": 1}, [], "not dict"),
        (CONFIG, [Recorder], "list of Callback instances"),
        (CONFIG, Recorder(), "list of Callback instances"),
    ],
)
def test_invalid_argument_is_refused(config, callbacks, message, tmp_path):
    with pytest.raises(SpadesError, match=message):
        train(config, tmp_path / "run", callbacks=callbacks)
    assert not (tmp_path / "run").exists()


def test_package_and_callback_import_no_torch():
    code = "import sys; from spades_train import Callback; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.extended
def test_script_without_main_guard_trains_and_stops_two_workers(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    result = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (result.stdout, result.stderr) == ("started\n128\n", "")
    assert get_saved_hand_count(tmp_path / "run") == 128
