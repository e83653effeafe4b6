"""The NumPy records that compiled code works on.

`PublicState` holds what every seat sees. `GameState` adds all hidden information, and
`InformationState` only what one seat may see.

Compiled code reads a field as `game.table.turn`. Python reads it as `game["table"]["turn"]`, on a
record or an array of records. Arrays indexed by seat or side have `MAX_SEATS` or `MAX_SIDES`
entries, of which the first `rules.seats` or `rules.sides` are valid.
"""

from enum import IntEnum
from typing import Annotated, Any

import numpy as np

from spades_env.jit.decorators import jit

# Type checkers cannot see the fields of NumPy records.
type RulesRecord = Any
type PublicState = Any
type GameState = Any
type InformationState = Any

type Seat = int
type Side = int

MAX_SEATS, MAX_SIDES, MAX_PLAYS = 6, 3, 52
PASS_SIZE = 2  # Cards passed in each direction after a Blind Nil.
MAX_PASSED = 2 * PASS_SIZE  # Cards that one seat passes if both partners bid Blind Nil.
BLIND_OFF, BLIND_BEHIND, BLIND_ALWAYS = range(3)
NIL_TRICKS_BAGS, NIL_TRICKS_CONTRACT, NIL_TRICKS_IGNORED = range(3)
SPADE_LEAD_BROKEN, SPADE_LEAD_ANY = range(2)
NO_LOSING_SCORE = -(10**9)
NO_BID = NO_SEAT = NO_SIDE = -1


class Phase(IntEnum):
    """The stages of a hand, in order.

    In a Python hot path, convert a record's `phase` with `int` before comparing it: NumPy takes
    over a microsecond to compare a scalar with an enum member.
    """

    DRAWING = 0
    BIDDING = 1
    PASSING = 2
    PLAYING = 3
    HAND_OVER = 4
    GAME_OVER = 5


def _define_record(**fields: Any) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


RULES_RECORD = _define_record(
    deck="i8",  # CardSet
    target="i4",
    losing_score="i4",  # NO_LOSING_SCORE for "off".
    nil_points="i2",
    blind_nil_points="i2",
    blind_nil_deficit="i2",
    bag_penalty_points="i2",
    bag_cost="i2",  # The expected cost of one bag in points, for agents that compare scores.
    bag_limit="i1",
    failed_nil_tricks="i1",
    spade_lead="i1",
    has_custom_scoring="?",  # Whether a scoring or lead setting differs from its default.
    seats="i1",
    sides="i1",
    hand_size="i1",
    nil="?",
    blind_nil="i1",
    bag_penalty="?",
    double_nil="?",
    min_team_bid="i1",
    ten_for_two_hundred="?",
    boston_wins="?",
    jokers="?",
    deuce_high="?",
    blind_nil_pass="?",
    mirrors="?",
)

PUBLIC_STATE = _define_record(
    rules=RULES_RECORD,
    played="i8",  # CardSet: the cards played in this hand.
    void_masks=("i8", MAX_SEATS),  # CardSet for each seat: its known void suits.
    scores=("i4", MAX_SIDES),  # The values at the deal, until the hand is scored.
    bags=("i1", MAX_SIDES),
    tiebreak="?",  # An end condition was met, but the highest score was tied.
    phase="i1",
    dealer="i1",
    turn="i1",
    draws="i1",  # Turns completed in the two-player draw.
    passes="i1",  # Cards passed so far after Blind Nil bids.
    face_down=("i1", MAX_SEATS),  # 0 or 1. Numba does not support boolean arrays in a record.
    bids=("i1", MAX_SEATS),  # NO_BID, 0 for Nil or Blind Nil, or a number of tricks.
    blind=("i1", MAX_SEATS),
    tricks=("i1", MAX_SEATS),
    spades_broken="?",  # Whether a spade may be led. Always true under SPADE_LEAD_ANY.
    trick_size="i1",  # Cards in the current trick. If 0, the next three fields are stale.
    led_suit="i1",
    best_card="i1",
    best_seat="i1",
    play_count="i1",
    plays=("i1", MAX_PLAYS),  # The first `play_count` are this hand's cards, in order.
    players=("i1", MAX_PLAYS),  # The seat that played each of `plays`.
)

GAME_STATE = _define_record(
    table=PUBLIC_STATE,
    hands=("i8", MAX_SEATS),
    discarded=("i8", 2),  # CardSet for each seat of the two-player game.
    seed="i8",  # Determines every deal, independently of the actions.
    hands_played="i4",
    points=("i4", MAX_SIDES),  # Each side's points for the last scored hand.
    winner="i1",  # A side, or NO_SIDE.
    given=("i1", (MAX_SEATS, MAX_PASSED)),  # Cards passed to the partner, padded with NO_CARD.
    stock=("i1", 52),  # The shuffled deck, top card first.
)

INFORMATION_STATE = _define_record(
    table=PUBLIC_STATE,
    hand="i8",  # CardSet. Empty while the cards are face down.
    discarded="i8",
    seat="i1",
    offer="i1",  # The top card of the stock on the seat's turn to draw, else NO_CARD.
    given=("i1", MAX_PASSED),
    received=("i1", MAX_PASSED),
)

type Games = Annotated[Any, GAME_STATE, 1]  # The type of a kernel's parameter.


@jit
def get_side(table: PublicState, seat: Seat) -> Side:
    return seat - table.rules.sides if seat >= table.rules.sides else seat


@jit
def get_seat_after(table: PublicState, seat: Seat, steps: int) -> Seat:
    """Return the seat `steps` to the left of `seat`, for `0 <= steps <= rules.seats`."""
    total = seat + steps
    return total - table.rules.seats if total >= table.rules.seats else total


@jit
def get_partner(table: PublicState, seat: Seat) -> Seat:
    """Return the partner of `seat`, or `seat` itself in a game without partnerships."""
    return get_seat_after(table, seat, table.rules.sides)
