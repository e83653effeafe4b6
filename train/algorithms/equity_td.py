"""Trains the equity model by TD(0) over hands."""

import torch
from numba import prange
from torch import Tensor

from spades_agents.bots.playout import play_out
from spades_env.engine.state import Games
from spades_env.jit.kernel import kernel
from spades_env.jit.launch import launch_kernel
from spades_train.models.equity import encode_scores
from spades_train.models.learner import Learner

LEARNING_RATE, MIN_LEARNING_RATE_FACTOR, STEP_COUNT = 3e-3, 0.1, 6
MIN_SAMPLE_FRACTION = 0.25  # Of the hands in a batch.


def train_equity(
    learner: Learner,
    dealt: Tensor,
    played: Tensor,
    is_symmetric: Tensor,
    budget_fraction: float,
) -> None:
    """Learn from the hands between equal sides. Elsewhere a lead also reveals the stronger side.

    If those are too few, `normal` replays other deals of the batch in every seat.

    Args:
        learner: Holds the equity model and its optimiser.
        dealt: `GAME_STATE` records at the start of their hands.
        played: The same games, scored.
        is_symmetric: For each game, whether one policy had every seat.
        budget_fraction: The spent part of the run's budget, over which the learning rate falls.
    """
    missing_count = max(int(MIN_SAMPLE_FRACTION * len(dealt)) - int(is_symmetric.sum()), 0)
    replayed = dealt[(~is_symmetric).nonzero()[:missing_count, 0]]
    before = encode_scores(torch.cat([dealt[is_symmetric], replayed]), learner.policy.rules)
    launch_kernel(play_out_games, replayed)
    after = encode_scores(torch.cat([played[is_symmetric], replayed]), learner.policy.rules)
    learning_rate = LEARNING_RATE * max(1 - budget_fraction, MIN_LEARNING_RATE_FACTOR)
    for _ in range(STEP_COUNT):
        learner.apply_gradients(learner.equity.compute_loss(before, after), equity=learning_rate)


@kernel
def play_out_games(games: Games) -> None:
    for row in prange(len(games)):
        play_out(games[row])
