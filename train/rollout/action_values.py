"""The values of candidate actions: the critic's, blended with those of determinized playouts."""

import numpy as np
import torch
from torch import Tensor

from spades_env.engine.prng import draw_seed
from spades_env.engine.state import GAME_STATE, Phase
from spades_env.jit.launch import view_field
from spades_train.config import PPOConfig
from spades_train.models.afterstate import encode_afterstates
from spades_train.models.learner import Learner
from spades_train.rollout.buffer import Decisions, ValueEstimates
from spades_train.rollout.determinized_playouts import play_out_deals, sample_deals
from spades_train.schedules import Hyperparameters

BID_DEAL_FACTOR = 2  # Bids are few, and their outcomes vary most between deals.


def evaluate_candidates(
    learner: Learner,
    states: Tensor,
    seating: Tensor,
    decisions: Decisions,
    config: PPOConfig,
    current: Hyperparameters,
    rng: np.random.Generator,
) -> ValueEstimates:
    """Estimate the value of every candidate of `decisions`.

    Args:
        learner: Supplies the critic and the equity model.
        states: The `GAME_STATE` record in which each decision was made.
        seating: For each decision, the index into `PLAYERS` of each seat.
        decisions: Supplies the candidates and the actions taken.
        config: Supplies `playout_deal_count` and `win_weight`.
        current: Supplies the weights of the win probability and of the playouts.
        rng: Seeds the deals.
    """
    weights = decisions.candidate_weights
    rows, actions = weights.nonzero().T.contiguous()
    features, outcomes = encode_afterstates(learner.policy.rules, states, seating, rows, actions)
    utilities = learner.equity.compute_utility(outcomes, current.win_weight)
    values = learner.compute_values(features, utilities)

    action_values = torch.zeros_like(weights).index_put_((rows, actions), values[:, 0])
    if current.playout_weight:
        playout_values = _average_playouts(learner, states, weights, config, current, rng)
        action_values.lerp_(playout_values, current.playout_weight)
    probabilities = weights[rows, actions] / weights.sum(1)[rows]
    expected_values = values.new_zeros(len(states), values.shape[1])
    taken = (actions == decisions.actions[rows]).nonzero()[:, 0]
    return ValueEstimates(
        action_values,
        expected_values.index_add_(0, rows, probabilities[:, None] * values),
        *(tensor.index_select(0, taken) for tensor in (values, features, utilities)),
    )


def _average_playouts(
    learner: Learner,
    states: Tensor,
    candidate_weights: Tensor,
    config: PPOConfig,
    current: Hyperparameters,
    rng: np.random.Generator,
) -> Tensor:
    """Return each candidate's mean utility for the actor's side, in the shape of the weights."""
    rules, values = learner.policy.rules, torch.zeros_like(candidate_weights)
    is_card = view_field(states, GAME_STATE, "table.phase") == Phase.PLAYING
    for mask, deal_count, win_weight in (
        (is_card, config.playout_deal_count, current.win_weight),
        (~is_card, BID_DEAL_FACTOR * config.playout_deal_count, max(config.win_weight)),
    ):
        selected = mask.nonzero()[:, 0]
        games = states[selected]
        # With two players there is one other hand, so every deal is the same.
        deals = sample_deals(rules, games, deal_count if rules.players > 2 else 1, draw_seed(rng))
        rows, actions = candidate_weights[selected].nonzero().T.contiguous()
        scores = play_out_deals(rules, games, deals, rows, actions)
        utilities = learner.equity.compute_utility(scores, win_weight)
        values[selected[rows], actions] = utilities[:, :, 0].mean(1)
    return values
