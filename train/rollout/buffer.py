"""The transitions of one iteration, and their returns."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from spades_agents.neural.features import Features
from spades_env.engine.actions import LOOK, NIL


class Decisions(NamedTuple):
    """A row for each decision with several candidates, in time order."""

    game_indices: Tensor  # (rows,)
    sides: Tensor  # (rows,): the actor's absolute side
    hand_progress: Tensor  # (rows,): the fraction of the hand's cards that have been played
    log_policy: Tensor  # (rows, action_count)
    candidate_weights: Tensor  # (rows, action_count): π in expectation; 0 for a non-candidate
    actions: Tensor  # (rows,): the action taken


class ValueEstimates(NamedTuple):
    """The values of `Decisions`, where Q is the critic's. Side axes start with the actor's side."""

    action_values: Tensor  # (rows, action_count): for the actor, Q blended with the playouts' value
    expected_values: Tensor  # (rows, side_count): the expectation of Q over the action taken
    values: Tensor  # (rows, side_count): Q of the action taken
    critic_features: Tensor  # The critic's two inputs for the action taken.
    utilities: Tensor


class RolloutBuffer(NamedTuple):
    """All transitions of one iteration, in one row order."""

    features: Features
    decisions: Decisions
    estimates: ValueEstimates
    returns: Tensor  # (rows, side_count): the λ-return, which is the target of `values`
    start_utilities: Tensor  # (rows,): the actor's utility before the hand


def concatenate_rows[Rows: tuple[Tensor, ...]](parts: Sequence[Rows]) -> Rows:
    """Concatenate named tuples of tensors, field by field."""
    if len(parts) == 1:
        return parts[0]
    return type(parts[0])(*map(torch.cat, zip(*parts, strict=True)))


def find_bid_rows(features: Features) -> Tensor:
    """Return a mask of shape (rows, 1) for the bids and the Blind Nil decisions."""
    return features.options[:, NIL : LOOK + 1].any(1, keepdim=True)


def compute_lambda_returns(
    decisions: Decisions,
    estimates: ValueEstimates,
    step_sizes: Sequence[int],
    final_utilities: Tensor,
    trace_decay: float,
) -> Tensor:
    """Compute Expected Sarsa(λ) returns, backwards from the end of each hand.

    With t + 1 the game's next decision by any seat, G(t) = E[Q(t + 1)] + λ (G(t + 1) − Q(t + 1)).
    The expectation keeps the variance of later sampled actions out of the return.

    Args:
        decisions: Supplies each row's game and side.
        estimates: Supplies Q and its expectation.
        step_sizes: Splits the rows into steps, each with at most one row for a game.
        final_utilities: Shape (game_count, side_count), by absolute side.
        trace_decay: λ.

    Returns:
        Shape (rows, side_count).
    """
    next_returns, side_count = final_utilities.flatten().clone(), final_utilities.shape[1]
    sides = decisions.sides[:, None] + torch.arange(side_count, device=next_returns.device)
    indices = decisions.game_indices[:, None] * side_count + sides % side_count
    offsets, returns = estimates.expected_values - trace_decay * estimates.values, []
    steps = zip(indices.split([*step_sizes]), offsets.split([*step_sizes]), strict=True)
    for index, offset in reversed([*steps]):
        returns.append(next_returns[index])
        next_returns[index] = offset.add(returns[-1], alpha=trace_decay)
    return torch.cat(returns[::-1])
