"""Whole iterations of the trainer: what it learns, and from whom."""

import pytest
import torch

from spades_agents.evaluation import play_match
from spades_agents.neural.torch_agent import NetworkAgent
from spades_env.engine.actions import BLIND_NIL, NIL
from spades_env.rules import PRESETS
from spades_train.algorithms.ppo import compute_advantages
from spades_train.config import SELF
from spades_train.schedules import compute_hyperparameters
from tests.train.helpers import create_quick_trainer

HOUSE_RULES = {"jokers": True, "deuce_high": True, "blind_nil": "always", "blind_nil_pass": True}


def train_to_end(trainer):
    while not trainer.is_finished:
        trainer.run_iteration()
    return NetworkAgent(trainer.learner.policy)


def capture_rollout(monkeypatch, **overrides):
    """Return a trainer after one iteration of self-play, and the buffer of that iteration."""
    buffers = []
    monkeypatch.setattr(
        "spades_train.trainer.train_ppo", lambda _, buffer, *rest: buffers.append(buffer) or {}
    )
    trainer = create_quick_trainer(imitation__hands=0, algorithm__batch_hands=64, **overrides)
    trainer.run_iteration()
    return trainer, buffers[0]


def test_imitation_ends_by_quality_with_clone_that_bids_nil():
    trainer = create_quick_trainer(budget__hands=1, imitation__hands=10**9)
    assert play_match(NetworkAgent(trainer.learner.policy), "easy", games=50).win_rate < 0.2
    result = play_match(train_to_end(trainer), "normal", games=200, behaviour=True)
    assert trainer.progress.hand_count < 20_000
    assert result.win_rate > 0.35
    clone, teacher = (result.behaviour[role]["nil_bid"].value for role in ("agent", "opponent"))
    assert clone == pytest.approx(teacher, rel=0.25)


@pytest.mark.parametrize("rules", [*({"preset": name} for name in PRESETS), HOUSE_RULES], ids=str)
def test_every_game_trains(rules):
    trainer = create_quick_trainer(
        rules=rules,
        network={"suit_width": 16, "table_width": 16, "table_blocks": 0, "card_width": 32},
        imitation={"hands": 1024, "agreement": 1, "learning_rate": 0.05},
        algorithm={"batch_hands": 128, "minibatch_count": 1, "critic_width": 16},
        precision="float32",
    )
    first, *_, last = (trainer.run_iteration()["learning/imitation_loss"] for _ in range(8))
    assert last[0] / last[1] < 0.9 * first[0] / first[1]  # Both are measured on new hands.

    state = trainer.learner.state_dict()
    momenta = {name: tensor.zero_() for name, tensor in state.items() if "/momentum/" in name}
    trainer.run_iteration()
    updated_groups = {name.split("/")[0] for name, momentum in momenta.items() if momentum.any()}
    # Mirrors forces every bid.
    bidder = set() if trainer.config.rules.mirrors else {"bidder", "bid_scorer"}
    assert updated_groups == {"player", "critic", "equity"} | bidder


@pytest.mark.parametrize("imitation_hands", [0, 16])
def test_game_without_decisions_trains(imitation_hands):
    trainer = create_quick_trainer(
        rules={"mirrors": True, "hand_size": 1},
        budget__hands=64,
        imitation__hands=imitation_hands,
        algorithm__batch_hands=16,
    )
    train_to_end(trainer)
    assert all(weight.isfinite().all() for weight in trainer.learner.policy.parameters())


def test_returns_of_bids_ignore_trace_decay(monkeypatch):
    short, full = (
        capture_rollout(monkeypatch, algorithm__trace_decay=decay)[1] for decay in (0, 1)
    )
    is_bid = short.decisions.actions >= NIL
    assert is_bid.sum() >= 128
    assert torch.equal(short.returns[is_bid], full.returns[is_bid])
    assert not torch.allclose(short.returns[~is_bid], full.returns[~is_bid])


def test_pure_self_play_has_no_other_player(monkeypatch):
    trainer, _ = capture_rollout(
        monkeypatch, games__partners={"self": 1}, games__opponents={"self": 1}
    )
    assert (trainer.game_batch.get_seating() == SELF).all()


def test_learner_takes_no_seat_of_configured_opponents(monkeypatch):
    decisions = capture_rollout(monkeypatch, games__opponents={"easy": 1})[1].decisions
    assert decisions.game_indices.max() >= 64  # The endgames follow the whole hands.
    for index in decisions.game_indices.unique():
        assert len(decisions.sides[decisions.game_indices == index].unique()) == 1


def test_zero_entropy_coef_gives_no_bonus(monkeypatch):
    trainer, buffer = capture_rollout(
        monkeypatch,
        algorithm__entropy_coef=[0, 0],
        rules__blind_nil="always",
    )
    assert buffer.features.options[:, BLIND_NIL].any()
    config = trainer.config.algorithm
    current = compute_hyperparameters(config, 0, 1, 0)
    advantages = compute_advantages(buffer, config, current)
    buffer.decisions.log_policy.add_(torch.linspace(0, 1, advantages.shape[1]))
    assert torch.equal(compute_advantages(buffer, config, current), advantages)


def test_equity_is_learnt_from_equal_sides_against_any_opponents(monkeypatch):
    weights = [
        capture_rollout(monkeypatch, games__opponents={name: 1})[0].learner.equity.out.weight
        for name in ("easy", "random")
    ]
    assert weights[0].any()
    assert torch.equal(*weights)
