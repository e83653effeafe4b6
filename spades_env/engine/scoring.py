"""Hand scoring and the end of the game."""

from typing import NamedTuple

from spades_env.engine.state import (
    NIL_TRICKS_CONTRACT,
    NIL_TRICKS_IGNORED,
    NO_SIDE,
    GameState,
    Phase,
    PublicState,
    Seat,
    Side,
    get_partner,
)
from spades_env.jit.decorators import jit

TRICK_POINTS = 10
BIG_CONTRACT, BIG_CONTRACT_POINTS = 10, 200  # Under `ten_for_two_hundred`.


class HandScore(NamedTuple):
    """One side's points for a hand, by component, and its bag count afterwards."""

    contract: int
    nil: int
    bags: int
    penalty: int
    bags_after: int


@jit
def get_contract(table: PublicState, seat: Seat) -> int:
    """Return the sum of the bids made so far by the side of `seat`.

    A side's number may be passed as `seat`, since seat `n` is on side `n`.
    """
    partner = get_partner(table, seat)
    return max(table.bids[seat], 0) + (max(table.bids[partner], 0) if partner != seat else 0)


@jit
def count_tricks_needed(table: PublicState, seat: Seat) -> int:
    """Return the tricks that the side of `seat` still needs; negative after overtricks."""
    partner = get_partner(table, seat)
    counts_nil_tricks = table.rules.failed_nil_tricks == NIL_TRICKS_CONTRACT
    taken = table.tricks[seat] if table.bids[seat] > 0 or counts_nil_tricks else 0
    if partner != seat and (table.bids[partner] > 0 or counts_nil_tricks):
        taken += table.tricks[partner]
    return get_contract(table, seat) - taken


@jit
def get_nil_points(table: PublicState, seat: Seat) -> int:
    """Return the points that the Nil or Blind Nil of `seat` wins or loses."""
    return table.rules.blind_nil_points if table.blind[seat] else table.rules.nil_points


@jit
def score_side(table: PublicState, side: Side, bags_before: int) -> HandScore:
    """Score `side` from the bids and tricks of a completed hand. Modifies nothing."""
    return HandScore(*_compute_score_fields(table, side, bags_before))


@jit
def _compute_score_fields(
    table: PublicState, side: Side, bags_before: int
) -> tuple[int, int, int, int, int]:
    """Return the fields of `HandScore` in a plain tuple, since CUDA code has no named ones."""
    rules = table.rules
    nil_bonus = nil_penalty = tricks = 0
    for seat in range(side, rules.seats, rules.sides):
        if table.bids[seat] != 0 or rules.failed_nil_tricks != NIL_TRICKS_IGNORED:
            tricks += table.tricks[seat]
        if table.bids[seat] == 0:
            nil_points = get_nil_points(table, seat)
            if table.tricks[seat] == 0:
                nil_bonus += nil_points
            else:
                nil_penalty += nil_points
    nil = -nil_penalty if rules.double_nil and nil_penalty else nil_bonus - nil_penalty

    contract = get_contract(table, side)
    if count_tricks_needed(table, side) > 0:
        return -TRICK_POINTS * contract, nil, 0, 0, bags_before
    is_big = rules.ten_for_two_hundred and contract >= BIG_CONTRACT
    points = BIG_CONTRACT_POINTS if is_big else TRICK_POINTS * contract
    bags = tricks - contract
    bag_total = bags_before + bags if rules.bag_penalty else 0
    penalty_count = bag_total // rules.bag_limit
    penalty = -penalty_count * rules.bag_penalty_points
    return points, nil, bags, penalty, bag_total - penalty_count * rules.bag_limit


@jit
def finish_hand(game: GameState, before: PublicState) -> None:
    """Set the game's scores, bags and winner to those of `before` plus the hand's result.

    `before` is any state of this hand until it is scored, and may be `game.table` itself.
    """
    table, rules = game.table, game.table.rules
    leader, is_tied, is_ending, boston_side = 0, False, before.tiebreak, NO_SIDE
    for side in range(rules.sides):
        contract, nil, bags, penalty, bags_after = _compute_score_fields(
            table, side, before.bags[side]
        )
        game.points[side] = contract + nil + bags + penalty
        table.scores[side] = before.scores[side] + game.points[side]
        table.bags[side] = bags_after
        total = table.scores[side]
        is_ending |= total >= rules.target or total <= rules.losing_score
        if side > 0 and total >= table.scores[leader]:
            leader, is_tied = side, total == table.scores[leader]
        if rules.boston_wins and contract > 0 and get_contract(table, side) == rules.hand_size:
            boston_side = side
    game.hands_played += 1
    game.winner = leader if boston_side == NO_SIDE and is_ending and not is_tied else boston_side
    table.tiebreak = is_ending and game.winner == NO_SIDE
    table.phase = Phase.HAND_OVER if game.winner == NO_SIDE else Phase.GAME_OVER
