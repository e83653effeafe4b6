"""Dual-clip PPO with an all-actions policy gradient. docs/method.md gives the loss."""

import numpy as np
import torch
from torch import Tensor

from spades_env.engine.actions import BLIND_NIL
from spades_train.config import PPOConfig
from spades_train.models.learner import Learner
from spades_train.rollout.buffer import RolloutBuffer, concatenate_rows, find_bid_rows
from spades_train.rollout.mistake_states import MistakeBatch, compute_mistake_losses
from spades_train.schedules import Hyperparameters
from spades_train.state import Metrics

POINTS_PER_UTILITY = 100
FULL_WEIGHT_PROGRESS = 0.7  # The part of a hand over which `opening_lead_weight` rises to 1.
MIN_EXPONENT = -20  # Keeps `exp` off its slow path for denormal results.


def train_ppo(
    learner: Learner,
    buffer: RolloutBuffer,
    mistake_batch: MistakeBatch,
    config: PPOConfig,
    current: Hyperparameters,
    rng: np.random.Generator,
) -> Metrics:
    """Update the policy and the critic with one epoch over `buffer` and `mistake_batch`."""
    estimates, returns = buffer.estimates, buffer.returns
    generator = learner.device.create_generator(rng)
    advantages = compute_advantages(buffer, config, current)
    importance_weights = sample_importance_weights(advantages, config, generator)
    order = torch.randperm(len(returns), generator=generator, device=returns.device)
    mistake_order = torch.arange(len(mistake_batch.weights), device=returns.device)
    logs = []
    for index, minibatch in enumerate(order.tensor_split(config.minibatch_count)):
        # The clipped surrogate objective, summed over the candidates of each sampled decision.
        rows = minibatch[importance_weights[minibatch] > 0]
        features, weights = buffer.features.select_rows(rows), importance_weights[rows]
        weights = weights / len(minibatch)
        mistake_rows = mistake_order[index :: config.minibatch_count]
        all_features = concatenate_rows(
            [features, mistake_batch.features.select_rows(mistake_rows)]
        )
        log_policy, mistake_policy = (
            learner.compute_logits(all_features).log_softmax(1).tensor_split([len(rows)])
        )
        old_log_policy = buffer.decisions.log_policy.index_select(0, rows)
        log_ratio = (log_policy - old_log_policy) * features.options
        ratio = log_ratio.clamp(MIN_EXPONENT, config.max_log_ratio).exp()
        clipped_ratio = ratio.clamp(1 / (1 + config.clip_range), 1 + config.clip_range)
        advantage = advantages.index_select(0, rows)
        policy_loss = -torch.minimum(ratio * advantage, clipped_ratio * advantage).sum(1) @ weights

        mistake_losses = compute_mistake_losses(
            mistake_policy, mistake_batch.mistakes[mistake_rows]
        )
        mistake_loss = mistake_losses @ mistake_batch.weights[mistake_rows] * config.minibatch_count
        actor_loss = policy_loss + config.mistake_coef * mistake_loss

        # The critic regresses on the λ-returns of all decisions.
        values = learner.compute_values(
            estimates.critic_features.index_select(0, minibatch),
            estimates.utilities.index_select(0, minibatch),
        )
        value_loss = (values - returns[minibatch]).square().sum() / max(values.numel(), 1)

        rates = {"player": current.player_learning_rate, "critic": current.critic_learning_rate}
        rates["bid_scorer"] = current.bidder_learning_rate * config.bid_scorer_learning_rate_factor
        if (config.minibatch_count - 1 - index) % config.bidder_update_interval == 0:
            rates["bidder"] = current.bidder_learning_rate
        norms = learner.apply_gradients(value_loss + actor_loss, **rates)

        with torch.no_grad():
            old_policy = old_log_policy.clamp(min=MIN_EXPONENT).exp()
            terms = -old_log_policy * features.options, -log_ratio, ratio != clipped_ratio
            policy_means = [(old_policy * term).sum(1) @ weights for term in terms]
            losses = policy_loss, value_loss, mistake_loss
            logs.append(torch.stack([*policy_means, *losses, norms["player"], norms["critic"]]))

    names = ["entropy", "kl", "clip_fraction", "policy_loss", "value_loss", "mistake_loss"]
    names += ["gradient_norm", "critic_gradient_norm"]
    means = dict(zip(names, torch.stack(logs).mean(0).tolist(), strict=True))
    means["learning_rate"] = current.player_learning_rate
    if len(returns) > 1:
        error_variance = (returns - estimates.values)[:, 0].var()
        total_variance = (returns[:, 0] - buffer.start_utilities).var()
        means["explained_variance"] = 1 - (error_variance / total_variance).item()
    return {f"learning/{name}": (mean, 1) for name, mean in means.items()}


def compute_advantages(
    buffer: RolloutBuffer, config: PPOConfig, current: Hyperparameters
) -> Tensor:
    """Return each candidate's weight times its advantage, of shape (decision_count, action_count).

    An action's value is the critic's Q plus the entropy term. The action taken also gets a part of
    its TD error, which corrects the critic's bias. The baseline is the weighted mean of the row.
    Early cards count less, since their advantages are mostly noise.
    """
    decisions, estimates = buffer.decisions, buffer.estimates
    is_bid = find_bid_rows(buffer.features)
    entropy_coefs = torch.where(
        buffer.features.options[:, BLIND_NIL, None],
        config.blind_nil_entropy_factor * max(config.entropy_coef),
        current.entropy_coef * torch.where(is_bid, config.bid_entropy_factor, 1),
    )
    entropy_term = -entropy_coefs / POINTS_PER_UTILITY * decisions.log_policy
    weighted_values = decisions.candidate_weights * (estimates.action_values + entropy_term)

    card_coef = config.return_correction_coef
    bid_coef = max(card_coef, config.bid_min_return_correction_coef)
    td_error = (buffer.returns - estimates.values)[:, :1]
    correction = torch.where(is_bid, bid_coef, card_coef) * (1 - current.playout_weight) * td_error
    weighted_values.scatter_add_(1, decisions.actions[:, None], correction)

    weights = decisions.candidate_weights / decisions.candidate_weights.sum(1, keepdim=True)
    advantages = weighted_values - weights * weighted_values.sum(1, keepdim=True)

    ramp = (decisions.hand_progress[:, None] / FULL_WEIGHT_PROGRESS).clamp(max=1)
    return advantages * torch.where(is_bid, 1, ramp + (1 - ramp) * config.opening_lead_weight)


def sample_importance_weights(
    advantages: Tensor, config: PPOConfig, generator: torch.Generator
) -> Tensor:
    """Subsample decisions with probability proportional to their advantage norm.

    Args:
        advantages: Shape (decision_count, action_count).
        config: Supplies `decision_sample_rate` and `decision_min_probability`.
        generator: Source of the inclusion draws.

    Returns:
        Shape (decision_count,): 1 / probability for sampled decisions, 0 for the others.
    """
    norms = advantages.norm(dim=1) + 1e-9
    probabilities = norms / norms.mean() * config.decision_sample_rate
    probabilities = probabilities.clamp(config.decision_min_probability, 1)
    uniforms = torch.rand(len(norms), generator=generator, device=norms.device)
    return (uniforms < probabilities) / probabilities
