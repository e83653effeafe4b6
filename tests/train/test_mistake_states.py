import numpy as np
import pytest
import torch

from spades_env.engine.actions import NIL, parse_action
from spades_env.engine.state import GAME_STATE
from spades_env.jit.launch import to_records
from spades_env.knowledge import knowledge_of
from spades_env.view import build_views
from spades_train.rollout.mistake_states import (
    compute_mistake_losses,
    find_mistake_states,
    sample_mistake_batch,
    start_mistake_search,
)
from tests.train.helpers import create_quick_trainer


@pytest.fixture(scope="module")
def trainer():
    return create_quick_trainer(algorithm__batch_hands=16, algorithm__mistake_hands=400)


def find_states(trainer):
    games = trainer.game_batch.deal_hands(np.random.default_rng(0))
    before = games.clone()
    states, mistakes = find_mistake_states(games, 400, 0.15, 68, np.random.default_rng(1))
    assert torch.equal(games, before)
    return games, states, mistakes


def test_every_state_offers_a_mistake_and_another_action(trainer):
    _, states, mistakes = find_states(trainer)
    views = build_views(knowledge_of(to_records(states, GAME_STATE)))
    for view, mask in zip(views, mistakes, strict=True):
        assert set() < set(mask.nonzero()[:, 0].tolist()) < set(map(parse_action, view["legal"]))
        if "AS" in view["hand"] and "nil" in view["legal"]:
            assert mask[NIL]
    assert {13, 2} < {len(view["hand"]) for view in views}


def test_search_on_the_cpu_ends_before_the_rollout_begins(trainer):
    games = trainer.game_batch.deal_hands(np.random.default_rng(0))
    search = start_mistake_search(games, trainer.config, 68, np.random.default_rng(1))
    assert search.done()
    states, mistakes = search.result()
    assert len(states) == mistakes.any(1).sum() > 0


@pytest.mark.parametrize(("mistaken_action", "expected_sign"), [(NIL + 1, 0), (NIL, 1)])
def test_loss_moves_nil_only_if_it_is_the_mistake(mistaken_action, expected_sign):
    logits = torch.zeros(1, 68, requires_grad=True)
    mistakes = torch.arange(68)[None] == mistaken_action
    compute_mistake_losses(logits.log_softmax(1), mistakes).backward()
    assert logits.grad[0, NIL].round(decimals=6).sign() == expected_sign
    assert logits.grad[0, mistaken_action] > 0 > logits.grad[0, NIL + 2]


def test_batch_estimates_the_loss_of_all_states(trainer):
    learner, (_, states, mistakes) = trainer.learner, find_states(trainer)
    with torch.no_grad():
        learner.policy.bid_out.bias[0] = -2  # Gives many decisions a low loss.
    batch = sample_mistake_batch(learner, (states, mistakes), 400, np.random.default_rng(1))
    policy = learner.compute_logits(learner.compute_features(states, torch.arange(len(states))))
    weights = policy.softmax(1).detach()
    weights[~mistakes[:, NIL], NIL] = 0
    expected = -(1 - (weights * mistakes).sum(1) / weights.sum(1)).log().sum() / 400
    losses = compute_mistake_losses(
        learner.compute_logits(batch.features).log_softmax(1), batch.mistakes
    )
    assert len(losses) < 0.9 * len(states)
    assert (losses @ batch.weights).item() == pytest.approx(expected.item(), rel=0.02)
