"""The utility of a scored hand: a blend of the score margin and the equity (win probability)."""

import math
from enum import IntEnum

import numpy as np
import torch
from numba import prange
from torch import Tensor, nn

from spades_env.engine.state import (
    BLIND_ALWAYS,
    BLIND_BEHIND,
    NO_SIDE,
    Games,
    GameState,
    PublicState,
    Side,
    get_side,
)
from spades_env.jit.decorators import jit_inline
from spades_env.jit.kernel import FloatMatrix, kernel
from spades_env.jit.launch import launch_kernel
from spades_env.rules import Rules

WIN_UTILITY = 6  # In hundreds of points. At 0–0, a point then counts about equally in both terms.
DECIDED_LOGIT = 100
HIDDEN_WIDTH = 32


class ScoreColumn(IntEnum):
    """The layout of one side's score features. `Equity` learns from `OWN` and all after it."""

    ADJUSTED_SCORE = 0  # In hundreds of points, less the cost of the bags.
    PRIOR_LOGIT = 1
    OWN = 2  # A block of `RaceColumn`s.
    OPPONENT = 6  # The same for the leading opponent.
    LEAD = 10
    IS_DEALER = 11
    NIL = 12
    BAG_PENALTY = 13
    BLIND_NIL_BEHIND = 14
    BLIND_NIL_ALWAYS = 15


class RaceColumn(IntEnum):
    """Offsets within the `OWN` and `OPPONENT` blocks."""

    TARGET_PROXIMITY = 0
    TARGET_DISTANCE = 1
    LOSS_PROXIMITY = 2
    BAGS = 3


SCORE_FEATURE_COUNT = max(ScoreColumn) + 1


@jit_inline
def _write_race(table: PublicState, side: Side, out: np.ndarray, offset: int) -> None:
    score, rules = table.scores[side], table.rules
    distance, safety = max(rules.target - score, 0), max(score - rules.losing_score, 0)
    out[offset + RaceColumn.TARGET_PROXIMITY] = np.float32(60) / np.float32(60 + distance)
    out[offset + RaceColumn.TARGET_DISTANCE] = min(distance, 800) * (1 / 300)
    out[offset + RaceColumn.LOSS_PROXIMITY] = np.float32(100) / np.float32(100 + safety)
    out[offset + RaceColumn.BAGS] = table.bags[side] * (2 / rules.bag_limit)


@jit_inline
def write_score_features(game: GameState, first_side: Side, out: np.ndarray) -> None:
    """Fill `out`, a vector of SCORE_FEATURE_COUNT for each side, starting with `first_side`."""
    table, rules = game.table, game.table.rules
    for row in range(rules.sides):
        side, offset = get_side(table, first_side + row), row * SCORE_FEATURE_COUNT
        opponent = get_side(table, side + 1)
        if rules.sides == 3 and table.scores[get_side(table, side + 2)] > table.scores[opponent]:
            opponent = get_side(table, side + 2)
        _write_race(table, side, out, offset + ScoreColumn.OWN)
        _write_race(table, opponent, out, offset + ScoreColumn.OPPONENT)
        lead = (table.scores[side] - table.scores[opponent]) / np.float32(200)
        out[offset + ScoreColumn.LEAD] = min(max(lead, -4), 4)
        out[offset + ScoreColumn.IS_DEALER] = get_side(table, table.dealer) == side
        out[offset + ScoreColumn.NIL] = rules.nil
        out[offset + ScoreColumn.BAG_PENALTY] = rules.bag_penalty
        out[offset + ScoreColumn.BLIND_NIL_BEHIND] = rules.blind_nil == BLIND_BEHIND
        out[offset + ScoreColumn.BLIND_NIL_ALWAYS] = rules.blind_nil == BLIND_ALWAYS
        adjusted_score = (table.scores[side] - rules.bag_cost * table.bags[side]) / np.float32(100)
        out[offset + ScoreColumn.ADJUSTED_SCORE] = adjusted_score
        if game.winner == NO_SIDE:  # The prior treats the scores as a random walk.
            hands_left = 1 + 6 * min(
                out[offset + ScoreColumn.OWN + RaceColumn.TARGET_DISTANCE],
                out[offset + ScoreColumn.OPPONENT + RaceColumn.TARGET_DISTANCE],
            )
            prior_logit = 1.7 * adjusted_score / math.sqrt(np.float32(hands_left))
        else:
            prior_logit = DECIDED_LOGIT * (game.winner == side)
        out[offset + ScoreColumn.PRIOR_LOGIT] = prior_logit


def encode_scores(games: Tensor, rules: Rules) -> Tensor:
    """Return the score features, of shape (game_count, side_count, SCORE_FEATURE_COUNT)."""
    out = games.new_empty(len(games), rules.sides, SCORE_FEATURE_COUNT, dtype=torch.float32)
    launch_kernel(write_scores, games, out.flatten(1))
    return out


@kernel
def write_scores(games: Games, out: FloatMatrix) -> None:
    for row in prange(len(games)):
        write_score_features(games[row], 0, out[row])


class Equity(nn.Module):
    """Each side's win probability between hands, as a learnt correction to the prior logit.

    Every method takes score features of shape (..., side_count, SCORE_FEATURE_COUNT).
    """

    def __init__(self) -> None:
        super().__init__()
        self.hidden = nn.Linear(SCORE_FEATURE_COUNT - ScoreColumn.OWN, HIDDEN_WIDTH)
        self.out = nn.Linear(HIDDEN_WIDTH, 1, bias=False)
        nn.init.zeros_(self.out.weight)

    def forward(self, scores: Tensor) -> Tensor:
        """Return logits over the sides."""
        correction = self.out(self.hidden(scores[..., ScoreColumn.OWN :]).relu_())[..., 0]
        return scores[..., ScoreColumn.PRIOR_LOGIT] + correction

    def compute_utility(self, scores: Tensor, win_weight: float) -> Tensor:
        """Return each side's value less the mean of the others', in hundreds of points."""
        side_count = scores.shape[-2]
        # A softmax over a short last axis is slow.
        equity = self(scores).movedim(-1, 0).contiguous().softmax(0).movedim(0, -1)
        margin_term = (1 - win_weight) * scores[..., ScoreColumn.ADJUSTED_SCORE]
        values = margin_term + win_weight * WIN_UTILITY / 2 * equity
        identity = torch.eye(side_count, device=values.device)
        return values @ ((side_count * identity - 1) / (side_count - 1))

    def compute_loss(self, before: Tensor, after: Tensor) -> Tensor:
        """Return the TD(0) loss: the cross-entropy from the equity before a hand to that after."""
        targets = self(after).detach().softmax(-1)
        return nn.functional.cross_entropy(self(before), targets, reduction="sum") / len(before)
