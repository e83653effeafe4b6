"""The trainer's estimators, against naive references and their expectations."""

from copy import deepcopy
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from spades_agents.bots.playout import choose_playout_action
from spades_env.engine.actions import BLIND_NIL, LOOK, NIL
from spades_env.engine.dealing import create_games
from spades_env.jit.launch import from_records
from spades_env.rules import Rules
from spades_train.algorithms.ppo import compute_advantages, sample_importance_weights, train_ppo
from spades_train.config import PPOConfig
from spades_train.rollout.buffer import compute_lambda_returns
from spades_train.rollout.candidates import explore_bids, sample_candidates
from spades_train.rollout.collector import RolloutCollector
from spades_train.rollout.mistake_states import MistakeBatch
from spades_train.schedules import compute_hyperparameters
from tests.train.helpers import create_quick_trainer


@pytest.fixture(scope="module")
def rollout():
    """A learner, and a buffer that holds cards, bids and Blind Nil decisions."""
    trainer = create_quick_trainer(
        rules={"blind_nil": "always", "hand_size": 4},
        games={"partners": {"self": 1}, "opponents": {"self": 1}},
        algorithm__batch_hands=16,
        device="cpu",
        precision="float32",
    )
    rng = np.random.default_rng(0)
    games, seating = trainer.game_batch.deal_hands(rng), trainer.game_batch.get_seating()
    current = compute_hyperparameters(PPOConfig(playout_weight=0), 0, 1, 0)
    collector = RolloutCollector(trainer.learner, games, seating, trainer.config, current, rng)
    return trainer.learner, collector.collect_rollout({})


@pytest.mark.parametrize("side_count", [2, 3])
@pytest.mark.parametrize("trace_decay", [0, 0.7, 1])
def test_lambda_returns_equal_discounted_sum_of_td_errors(side_count, trace_decay):
    torch.manual_seed(0)
    final_utilities, steps = torch.randn(5, side_count), []
    for _ in range(8):
        indices = torch.randperm(5)[:3]  # Each step omits some games.
        steps.append(
            SimpleNamespace(
                game_indices=indices,
                sides=torch.randint(side_count, (3,)),
                values=torch.randn(3, side_count),
                expected_values=torch.randn(3, side_count),
            )
        )
    decisions = [
        (game, side, values.roll(side), expected.roll(side))  # By absolute side.
        for step in steps
        for game, side, values, expected in zip(
            step.game_indices.tolist(),
            step.sides.tolist(),
            step.values,
            step.expected_values,
            strict=True,
        )
    ]
    expected_returns = []
    for start, (game, side, value, _) in enumerate(decisions):
        trajectory = [decision for decision in decisions[start:] if decision[0] == game]
        targets = [expected for *_, expected in trajectory[1:]] + [final_utilities[game]]
        td_errors = [target - row[2] for target, row in zip(targets, trajectory, strict=True)]
        total = value + sum(trace_decay**lag * error for lag, error in enumerate(td_errors))
        expected_returns.append(total.roll(-side))
    rows = SimpleNamespace(
        **{name: torch.cat([vars(step)[name] for step in steps]) for name in vars(steps[0])}
    )
    actual = compute_lambda_returns(rows, rows, [3] * 8, final_utilities, trace_decay)
    torch.testing.assert_close(actual, torch.stack(expected_returns))


def test_candidate_weights_and_actions_are_unbiased():
    policy, row_count = np.array([0.9, 0.06, 0.025, 0.012, 0.003, 1e-30]), 200_000
    log_policy = torch.tensor(policy).log().float().repeat(row_count, 1)
    actions, counts, weights = sample_candidates(log_policy, 0.05, 0)
    assert torch.equal(counts, (weights > 0).sum(1))
    np.testing.assert_allclose(weights.double().mean(0), policy, rtol=0.03, atol=1e-9)

    # The action is drawn in proportion to the weights, which Expected Sarsa relies on.
    assert weights.gather(1, actions[:, None]).all()
    expected_counts = (weights / weights.sum(1, keepdim=True)).sum(0)
    action_counts = actions.bincount(minlength=len(policy))
    assert (abs(action_counts - expected_counts) <= 4 * expected_counts.sqrt()).all()
    np.testing.assert_allclose(action_counts / row_count, policy, atol=0.004)


def test_likeliest_action_is_always_a_candidate():
    log_policy = torch.tensor([[1, 1e-30], [0.4, 0.6], [1e-30, 1]]).log().repeat(50, 1)
    actions, counts, weights = sample_candidates(log_policy, 1, 0)
    assert (actions[::3].tolist(), actions[2::3].tolist()) == ([0] * 50, [1] * 50)
    assert weights[1::3, 1].all()
    assert counts[1::3].unique().tolist() == [1, 2]


def test_buffer_holds_expectation_over_several_candidates(rollout):
    decisions, estimates = rollout[1].decisions, rollout[1].estimates
    weights = decisions.candidate_weights
    assert (weights > 0).sum(1).min() == 2
    expected = (weights * estimates.action_values).sum(1) / weights.sum(1)
    torch.testing.assert_close(estimates.expected_values[:, 0], expected)


def test_decision_subsampling_is_unbiased_and_proportional_to_advantage():
    norms, repeat_count = torch.tensor([0, 0.25, 0.75, 3]), 100_000  # Their mean is 1.
    advantages = (norms[:, None] * torch.tensor([0.6, -0.8])).repeat(repeat_count, 1)
    config = PPOConfig(decision_sample_rate=0.8, decision_min_probability=0.05)
    weights = sample_importance_weights(advantages, config, torch.manual_seed(0)).view(-1, 4)
    assert weights.mean(0).tolist() == pytest.approx([1] * 4, abs=0.05)
    assert (weights > 0).float().mean(0).tolist() == pytest.approx([0.05, 0.2, 0.6, 1], abs=0.005)


def test_advantages_match_reference(rollout):
    _, buffer = rollout
    decisions, action_values, kinds = buffer.decisions, buffer.estimates.action_values, set()
    config = PPOConfig(entropy_coef=(2, 1), bid_entropy_factor=3, blind_nil_entropy_factor=15)
    current = compute_hyperparameters(config, 0.5, 1, 300_000)  # The playouts' weight is 0.2.
    actual = compute_advantages(buffer, config, current)
    for row, taken in enumerate(decisions.actions.tolist()):
        kind = "blind" if taken in (BLIND_NIL, LOOK) else "bid" if taken >= NIL else "card"
        kinds.add(kind)
        entropy_coef = {"card": 1.5, "bid": 3 * 1.5, "blind": 15 * 2}[kind] / 100
        weights = decisions.candidate_weights[row]
        values = action_values[row] - entropy_coef * decisions.log_policy[row]
        td_error = buffer.returns[row, 0] - action_values[row, taken]
        values[taken] += 0.8 * (0.3 if kind == "card" else 0.5) * td_error / weights[taken]
        baseline = (weights * values).sum() / weights.sum()
        scale = np.interp(decisions.hand_progress[row], [0, 0.7], [0.2, 1]) if kind == "card" else 1
        expected = float(scale) * weights * (values - baseline)
        torch.testing.assert_close(actual[row], expected, atol=1e-5, rtol=1e-4)
    assert kinds == {"card", "bid", "blind"}


def test_loss_matches_dual_clip_reference(rollout, monkeypatch):
    learner, buffer = rollout[0], deepcopy(rollout[1])
    decisions, losses = buffer.decisions, []
    # Moves the old policy, so that ratios fall on both sides of both limits.
    noise = torch.randn(decisions.log_policy.shape, generator=torch.Generator().manual_seed(0))
    decisions.log_policy.add_(noise)
    config = PPOConfig(minibatch_count=1, decision_min_probability=1, clip_range=0.25)
    current = compute_hyperparameters(config, 0, 1, 0)

    def record_loss(loss, **rates):
        losses.append(loss.item())
        return dict.fromkeys(rates, torch.tensor(0.0))

    monkeypatch.setattr(learner, "apply_gradients", record_loss)
    rows = torch.arange(3)  # In each, the action taken counts as the one mistake.
    mistakes = torch.nn.functional.one_hot(decisions.actions[rows], 68).bool()
    batch = MistakeBatch(buffer.features.select_rows(rows), mistakes, torch.tensor([1.0, 2, 3]))
    metrics = train_ppo(learner, buffer, batch, config, current, np.random.default_rng(0))

    advantages, objective = compute_advantages(buffer, config, current), 0
    for row, action in advantages.nonzero().tolist():
        ratio, advantage = (-noise[row, action]).exp().item(), advantages[row, action].item()
        bounded = min(ratio, 1.25) if advantage > 0 else min(max(ratio, 0.8), np.exp(1.5))
        objective += bounded * advantage / len(advantages)
    value_loss = (buffer.estimates.values - buffer.returns).square().mean().item()
    probabilities = (decisions.log_policy - noise)[rows][mistakes].exp()
    mistake_loss = -((1 - probabilities).log() @ batch.weights).item()
    assert losses == [pytest.approx(value_loss - objective + 0.05 * mistake_loss, rel=1e-4)]
    assert metrics["learning/policy_loss"] == (pytest.approx(-objective, rel=1e-4), 1)


def test_schedules_reach_documented_ends():
    config = PPOConfig(learning_rate=3e-3, warmup_iterations=6, playout_hands=1000)
    for arguments, expected in [
        ((0, 0, 0), (0, 0, 3e-3, 2, 0.3, 0.8)),
        ((0, 3, 500), (1.5e-3, 1.2e-3, 3e-3, 2, 0.3, 0.4)),
        ((1, 99, 2000), (0, 0, 3e-4, 0.2, 0.95, 0)),
    ]:
        assert compute_hyperparameters(config, *arguments) == pytest.approx(expected)


def test_exploration_revives_only_neighbouring_bids_and_the_teachers():
    learner = create_quick_trainer().learner
    records = create_games(Rules().to_record(), np.arange(32))
    games = from_records(records, "cpu")
    features = learner.compute_features(games, torch.arange(32))
    log_policy = torch.full((32, 68), -50.0).index_fill(1, torch.tensor(NIL + 13), 0)
    explored = explore_bids(games, features, log_policy, 0.01).exp()
    for row, record in zip(explored, records, strict=True):
        expected = {choose_playout_action(record): 0.01, NIL + 12: 0.01, NIL + 13: 1}
        actual = {action: value for action, value in enumerate(row.tolist()) if value > 1e-9}
        assert actual == pytest.approx(expected)
