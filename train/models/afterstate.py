"""Afterstates: the state after a candidate action, and a few outcomes of the hand from there."""

from typing import Annotated, Any, NamedTuple

import numpy as np
import torch
from numba import prange
from torch import Tensor

from spades_agents.bots.playout import play_out
from spades_env.engine.scoring import finish_hand
from spades_env.engine.state import (
    GAME_STATE,
    NO_SEAT,
    Games,
    GameState,
    PublicState,
    Seat,
    get_partner,
    get_seat_after,
    get_side,
)
from spades_env.engine.transitions import apply_action
from spades_env.jit.decorators import jit
from spades_env.jit.intrinsics import allocate_record, copy_record
from spades_env.jit.kernel import Int8Matrix, Int64Vector, kernel
from spades_env.jit.launch import launch_kernel
from spades_env.rules import Rules
from spades_train.models.critic_features import count_critic_features, write_critic_features
from spades_train.models.equity import SCORE_FEATURE_COUNT, write_score_features

# The outcomes are the playout's, with so many more tricks for the actor's side, and then the
# playout's with the result of the first or the second live Nil reversed.
TRICK_SHIFTS, NIL_FLIP_COUNT = (0, 1, -1, 2, -2), 2
OUTCOME_COUNT = len(TRICK_SHIFTS) + NIL_FLIP_COUNT


class Afterstates(NamedTuple):
    """A row for each candidate action. Seats and sides count from the actor."""

    critic_features: Tensor  # (rows, count_critic_features), int8
    outcomes: Tensor  # (rows, OUTCOME_COUNT, side_count, SCORE_FEATURE_COUNT)


def encode_afterstates(
    rules: Rules, games: Tensor, seating: Tensor, rows: Tensor, actions: Tensor
) -> Afterstates:
    """Encode the result of each legal `actions[i]` in `games[rows[i]]`.

    `seating` has shape (game_count, seat_count), and holds indices into `PLAYERS`.
    """
    outcome_shape = OUTCOME_COUNT, rules.sides, SCORE_FEATURE_COUNT
    features = games.new_zeros(len(rows), count_critic_features(rules), dtype=torch.int8)
    outcomes = games.new_empty(len(rows), *outcome_shape, dtype=torch.float32)
    launch_kernel(write_afterstates, rows, actions, games, seating, features, outcomes.flatten(2))
    return Afterstates(features, outcomes)


@kernel
def write_afterstates(
    rows: Int64Vector,
    actions: Int64Vector,
    games: Games,
    seating: Int8Matrix,
    features: Int8Matrix,
    outcomes: Annotated[Any, np.float32, 3],
) -> None:
    after, playout = allocate_record(GAME_STATE), allocate_record(GAME_STATE)
    for index in prange(len(rows)):
        game = games[rows[index]]
        copy_record(after, game)
        apply_action(after, actions[index])
        copy_record(playout, after)
        play_out(playout)
        write_critic_features(game, after, playout.table, seating[rows[index]], features[index])
        _write_outcomes(game.table, after.table, playout, outcomes[index])


@jit
def _write_outcomes(
    before: PublicState, after: PublicState, playout: GameState, out: np.ndarray
) -> None:
    outcome, actor = allocate_record(GAME_STATE), before.turn
    for index in range(OUTCOME_COUNT):
        copy_record(outcome, playout)
        if index < len(TRICK_SHIFTS):
            is_changed = _shift_tricks(outcome.table, after, actor, TRICK_SHIFTS[index])
        else:
            is_changed = _flip_nil(outcome.table, after, actor, index - len(TRICK_SHIFTS))
        if is_changed:
            finish_hand(outcome, before)
        write_score_features(outcome, get_side(before, actor), out[index])


@jit
def _shift_tricks(outcome: PublicState, current: PublicState, actor: Seat, shift: int) -> bool:
    """Move `shift` unplayed tricks to the actor's side, or from it. Nil bidders keep theirs."""
    is_changed = False
    for _ in range(abs(shift)):
        source = target = NO_SEAT
        for step in range(current.rules.seats):
            seat = get_seat_after(current, actor, step)
            if outcome.bids[seat] > 0:
                if (get_side(current, seat) == get_side(current, actor)) == (shift > 0):
                    target = seat
                elif outcome.tricks[seat] > current.tricks[seat]:
                    source = seat
        if source != NO_SEAT and target != NO_SEAT:
            outcome.tricks[source] -= 1
            outcome.tricks[target] += 1
            is_changed = True
    return is_changed


@jit
def _flip_nil(outcome: PublicState, current: PublicState, actor: Seat, nil_index: int) -> bool:
    """Reverse the result of the live Nil with this index, counting from the actor."""
    for step in range(current.rules.seats):
        seat = get_seat_after(current, actor, step)
        if current.bids[seat] == 0 and current.tricks[seat] == 0:
            if nil_index == 0:
                partner = get_partner(current, seat)
                other = get_seat_after(current, seat, 1) if partner == seat else partner
                trick_count = 0 if outcome.tricks[seat] else 1
                other_count = outcome.tricks[other] + outcome.tricks[seat] - trick_count
                outcome.tricks[other] = max(other_count, current.tricks[other])
                outcome.tricks[seat] = trick_count
                return True
            nil_index -= 1
    return False
