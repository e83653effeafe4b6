"""Behaviour cloning of a teacher or of recorded players, with or without self-play."""

import shutil

import pytest

from spades_agents.dataset import read_decisions
from spades_agents.evaluation import ViewAgent, play_match
from spades_agents.registry import load_agent
from spades_env.engine.actions import BLIND_NIL, NIL
from spades_env.errors import SpadesError
from spades_train import load_config, train
from tests.train.helpers import TINY, read_files, read_metrics, read_weights

pytestmark = pytest.mark.usefixtures("short_evaluations")

CONFIG = load_config(
    TINY,
    {"imitation": {"only": True, "hands": 512, "agreement": 1}, "algorithm.batch_hands": 256},
)


def bid_three(view):
    return 3 if 3 in view["legal"] else view["legal"][-1]


def bid_one(view):
    return 1 if 1 in view["legal"] else view["legal"][-1]


three_bidder = ViewAgent(bid_three)


@pytest.fixture(scope="module")
def record_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("records") / "games.jsonl"
    play_match(
        three_bidder, ViewAgent(bid_one), rules=CONFIG.rules, games=8, max_hands=4, record=path
    )
    return path


def list_bids(checkpoint_path, record_path):
    decisions = read_decisions(record_path, include_forced=False)
    actions = load_agent(str(checkpoint_path)).act(decisions.info_states, decisions.game_indices)
    return {action - NIL for action in actions.tolist() if NIL <= action < BLIND_NIL}


@pytest.mark.parametrize(("player", "expected_bid"), [("bid_three", 3), ("bid_one", 1)])
def test_clone_bids_as_the_selected_player(player, expected_bid, record_path, tmp_path):
    overrides = {"imitation.records": [record_path], "imitation.players": [player]}
    result = train(load_config(CONFIG, overrides), tmp_path)
    assert list_bids(result.checkpoint_path, record_path) == {expected_bid}


def test_clone_bids_as_its_teacher_and_ignores_the_budget(record_path, tmp_path, caplog):
    overrides = {"imitation.teacher": "py:tests.train.test_cloning:three_bidder"}
    result = train(load_config(CONFIG, overrides | {"budget.hands": 10**6}), tmp_path)
    assert list_bids(result.checkpoint_path, record_path) == {3}
    assert (result.hand_count, result.is_finished, caplog.text) == (512, True, "")


def test_resume_is_exact_refuses_changed_records_and_may_add_self_play(record_path, tmp_path):
    path, run = shutil.copy(record_path, tmp_path / "games.jsonl"), tmp_path / "run"
    overrides = {"imitation.records": path, "imitation.hands": 64, "algorithm.batch_hands": 32}
    config = load_config(CONFIG, overrides)
    expected = read_weights(train(config, tmp_path / "baseline").checkpoint_path)
    train(config, run, stop_after_seconds=0)
    before = read_files(run)
    path.write_bytes(record_path.read_bytes() * 2)
    with pytest.raises(SpadesError, match=r"games\.jsonl has changed"):
        train(config, run, resume=True)
    assert read_files(run) == before
    shutil.copy(record_path, path)
    assert read_weights(train(config, run, resume=True).checkpoint_path) == expected

    train(load_config(config, {"imitation.only": False, "budget.hands": 96}), run, resume=True)
    assert "learning/policy_loss" in read_metrics(run)[-1]
    with pytest.raises(SpadesError, match="has begun self-play"):
        train(config, run, resume=True)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"imitation.records": "missing.jsonl"}, "missing.jsonl is not a file"),
        ({"imitation.records": TINY}, "line 1: not JSON"),
        ({"imitation.players": "bid_tree"}, "did you mean 'bid_three'"),
        ({"imitation.players": "north", "imitation.records": []}, "records, which is empty"),
        ({"imitation.teacher": "easy"}, "either teacher or records"),
        ({"hand_size": 5}, "game 1 has other rules .* rules.hand_size=4"),
    ],
)
def test_unusable_records_are_refused(overrides, message, record_path, tmp_path):
    with pytest.raises(SpadesError, match=message):
        train(load_config(CONFIG, {"imitation.records": record_path} | overrides), tmp_path)
    assert {path.name for path in tmp_path.iterdir()} <= {".lock"}
