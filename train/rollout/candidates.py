"""Samples the actions that the critic evaluates in a decision, and among them the one to take."""

import math
from typing import NamedTuple

import torch
from numba import prange
from torch import Tensor

from spades_agents.neural.features import Features
from spades_env.engine.actions import BLIND_NIL, NIL
from spades_env.engine.prng import derive_seed
from spades_env.jit.kernel import FloatMatrix, Int64Vector, kernel
from spades_env.jit.launch import launch_kernel
from spades_train.rollout.buffer import find_bid_rows
from spades_train.rollout.stepping import write_teacher_actions


class Candidates(NamedTuple):
    actions: Tensor  # (rows,): the candidate to take
    counts: Tensor  # (rows,)
    weights: Tensor  # (rows, action_count): π / P(the action is a candidate), or 0 if it is none


def explore_bids(
    states: Tensor, features: Features, log_policy: Tensor, min_probability: float
) -> Tensor:
    """Raise the probability of `normal`'s bid, and of the likeliest bid's neighbours.

    The policy gradient of an action is proportional to its probability, so a bid that is rarely
    right, such as Nil or 11, would otherwise die out and never be tried again.

    Returns:
        `log_policy`, with those actions at no less than `min_probability`.
    """
    if not min_probability or not len(rows := find_bid_rows(features).nonzero()[:, 0]):
        return log_policy
    teacher_actions, bid_policy = torch.empty_like(rows), log_policy[rows]
    launch_kernel(write_teacher_actions, states[rows], teacher_actions)
    actions = torch.arange(log_policy.shape[1], device=rows.device)
    is_number = (actions > NIL) & (actions < BLIND_NIL)
    is_neighbour = is_number & ((actions - bid_policy.argmax(1, keepdim=True)).abs() == 1)
    is_explored = (is_neighbour & features.options[rows]) | (actions == teacher_actions[:, None])
    raised = bid_policy.where(~is_explored, bid_policy.clamp(min=math.log(min_probability)))
    return log_policy.index_put((rows,), raised)


def sample_candidates(log_policy: Tensor, min_probability: float, seed: int) -> Candidates:
    """Sample a set of candidates for each row, and one action from it.

    An action with probability π below `min_probability` is a candidate with probability
    π / min_probability, and then has the weight `min_probability`. So the expected weight of every
    action is π. The action is drawn in proportion to the weights. The likeliest action is always a
    candidate, which adds a bias only if even its probability is below `min_probability`.

    Args:
        log_policy: Finite, of shape (row_count, action_count).
        min_probability: Actions with at least this probability are always candidates.
        seed: Determines the draws.
    """
    actions, counts = log_policy.new_empty(2, len(log_policy), dtype=torch.int64)
    candidates = Candidates(actions, counts, torch.zeros_like(log_policy))
    launch_kernel(write_candidates, log_policy, min_probability, seed, *candidates)
    return candidates


@kernel
def write_candidates(
    log_policy: FloatMatrix,
    min_probability: float,
    seed: int,
    actions: Int64Vector,
    counts: Int64Vector,
    weights: FloatMatrix,
) -> None:
    for row in prange(len(actions)):
        max_log_probability = log_policy[row, 0]
        for action in range(log_policy.shape[1]):
            max_log_probability = max(max_log_probability, log_policy[row, action])
        cutoff = min_probability * (derive_seed(seed, 2 * row) | 1) / 2.0**63
        threshold = min(math.log(cutoff), max_log_probability)

        # Reservoir sampling: a candidate replaces the choice with its share of the weight so far.
        count, total_weight, choice_seed = 0, 0.0, derive_seed(seed, 2 * row + 1)
        for action in range(log_policy.shape[1]):
            if log_policy[row, action] >= threshold:
                weight = max(math.exp(log_policy[row, action]), min_probability)
                count, total_weight, weights[row, action] = count + 1, total_weight + weight, weight
                if derive_seed(choice_seed, action) / 2.0**63 * total_weight <= weight:
                    actions[row] = action
        counts[row] = count
