"""Ratings on the Elo scale, fitted to win rates by maximum likelihood.

An agent of strength `a` beats `k` opposing sides of strength `b` with probability a / (a + k × b).
This is the Bradley–Terry model for k = 1, and Luce's choice model for k = 2.
"""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

import numpy as np

from spades_agents.arena.statistics import Z_95, Estimate

ELO_PER_LOGIT = 400 / log(10)


class PairwiseResult(NamedTuple):
    """The outcome of one match."""

    agent_index: int
    opponent_index: int
    win_rate: float
    effective_game_count: float


def fit_ratings(
    results: Sequence[PairwiseResult], anchor_index: int, opposing_side_count: int = 1
) -> list[Estimate]:
    """Fit the ratings by Newton's method, with intervals from the Fisher information.

    Args:
        results: Independent matches that connect all agents.
        anchor_index: The agent whose rating is fixed at 0.
        opposing_side_count: The number of sides that a match's opponent plays.

    Returns:
        The rating of each agent, by index. Its `cases` is the number of the agent's matches.
    """
    agents, opponents, win_rates, game_counts = map(np.array, zip(*results, strict=True))
    one_hot = np.eye(max(*agents, *opponents) + 1)
    incidence = one_hot[agents] - one_hot[opponents]
    design = np.delete(incidence, anchor_index, axis=1)
    # A prior of one drawn game per agent keeps the rating of an agent without wins finite.
    prior_games = 1 / (len(one_hot) - 1) / opposing_side_count
    wins = win_rates * game_counts + prior_games / (1 + opposing_side_count)
    game_counts = game_counts + prior_games

    log_strengths = np.zeros(design.shape[1])
    for _ in range(500):
        probabilities = 1 / (1 + opposing_side_count * np.exp(-design @ log_strengths))
        variances = game_counts * probabilities * (1 - probabilities)
        information = design.T @ (design * variances[:, None])
        step = np.linalg.solve(information, design.T @ (wins - game_counts * probabilities))
        log_strengths += step / max(1, abs(step).max())  # Damped, so that it does not overshoot.
        if abs(step).max() < 1e-9:
            break

    standard_errors = np.sqrt(np.linalg.inv(information).diagonal())
    logits = np.insert([log_strengths, Z_95 * standard_errors], anchor_index, 0, axis=1)
    ratings, half_widths = (logits * ELO_PER_LOGIT).tolist()
    match_counts = abs(incidence).sum(axis=0)
    return [
        Estimate(rating, rating - half_width, rating + half_width, int(match_count))
        for rating, half_width, match_count in zip(ratings, half_widths, match_counts, strict=True)
    ]
