"""The critic's input vector: all hands, the contracts and the result of a playout.

It is a block for each suit, then for each seat, then for each side, and then a global block. Seats
and sides count from the actor. The enums give the offsets within the blocks, and a saved critic's
weights depend on them. Counts use a thermometer encoding unless they are marked as raw.
"""

from enum import IntEnum

import numpy as np

from spades_env.engine.cards import SPADES, SUITS, get_cards_above, get_suit
from spades_env.engine.scoring import count_tricks_needed
from spades_env.engine.state import NO_BID, GameState, Phase, PublicState, Seat, get_seat_after
from spades_env.jit.decorators import jit, jit_inline
from spades_env.jit.intrinsics import lsb, popcount
from spades_env.rules import Rules
from spades_train.config import PLAYERS

FEATURE_SCALE = 4  # Features are int8, and this value stands for 1.0.


class HoldingColumn(IntEnum):
    """One seat's cards in a suit. A suit's block is a holding per seat, then `TrickColumn`s."""

    LENGTH = 0
    TOP_CARDS = 5  # Whether it holds the highest live card, the second highest, and so on.
    BOTTOM_CARDS = 12
    END = 15


class TrickColumn(IntEnum):
    IS_LED = 0
    IS_WINNING = 1
    IS_TOP_CARD_WINNING = 2
    HIGHER_CARD_COUNT = 3  # Raw.
    END = 4


class SeatColumn(IntEnum):
    PLAYOUT_BID = 0  # Raw, as are the next two.
    TRICKS = 1
    PLAYOUT_TRICKS = 2
    HAS_NO_BID = 3
    IS_NIL_ALIVE = 4
    IS_BLIND = 5
    IS_NIL_IN_PLAYOUT = 6
    FAILS_NIL_IN_PLAYOUT = 7
    IS_ON_TURN = 8
    IS_WINNING = 9
    IS_LEADER = 10
    PLAYER = 11  # One-hot over `PLAYERS`.
    END = PLAYER + len(PLAYERS)


class SideColumn(IntEnum):
    TRICKS_NEEDED = 0
    SPARE_TRICKS = 5
    PLAYOUT_SHORTFALL = 9  # One-hot, from −MAX_SHORTFALL to MAX_SHORTFALL.
    END = 16


class GlobalColumn(IntEnum):
    TRICK_PAIRS_LEFT = 0
    UNCLAIMED_TRICKS = 6
    TRICKS_LEFT = 13  # Raw.
    SPADES_BROKEN = 14
    IS_BEFORE_PLAY = 15
    END = 16


MAX_SHORTFALL = 3


def count_critic_features(rules: Rules) -> int:
    """Return the length of the critic's input vector."""
    suit_width = rules.players * HoldingColumn.END + TrickColumn.END
    table_width = rules.players * SeatColumn.END + rules.sides * SideColumn.END + GlobalColumn.END
    return len(SUITS) * suit_width + table_width


@jit
def write_critic_features(
    before: GameState, after: GameState, playout: PublicState, seating: np.ndarray, out: np.ndarray
) -> None:
    """Encode an afterstate into `out`, which must be zeros.

    Args:
        before: The state in which the actor is on turn.
        after: The state after its action.
        playout: The end of the hand, if `normal` plays every seat from `after`.
        seating: Each seat's index into `PLAYERS`.
        out: Shape (count_critic_features,).
    """
    actor = before.table.turn
    offset = _write_suits(before, after, out)
    offset = _write_seats(after.table, playout, actor, seating, out, offset)
    _write_contracts(after.table, playout, actor, out, offset)


@jit_inline
def _write_thermometer(out: np.ndarray, start: int, stop: int, value: int) -> None:
    for index in range(start, min(start + value, stop)):
        out[index] = FEATURE_SCALE


@jit
def _get_canonical_suit_index(game: GameState, suit: int) -> int:
    """Order side suits by the lead, then by the actor's length, so their names do not matter."""
    if suit == SPADES:
        return SPADES
    table, hand = game.table, game.hands[game.table.turn]
    if table.trick_size and table.led_suit == suit:
        return 0
    index = 0
    for other in range(SPADES):
        excess = popcount(hand & SUITS[other]) - popcount(hand & SUITS[suit])
        is_led = table.trick_size and table.led_suit == other
        index += 1 if is_led or excess > 0 or (excess == 0 and other < suit) else 0
    return index


@jit
def _write_suits(before: GameState, after: GameState, out: np.ndarray) -> int:
    """Write the four suits' blocks, and return the offset after them."""
    table, seat_count = after.table, after.table.rules.seats
    suit_width = seat_count * HoldingColumn.END + TrickColumn.END
    live_cards = 0
    for seat in range(seat_count):
        live_cards |= after.hands[seat]
    for suit in range(len(SUITS)):
        offset = suit_width * _get_canonical_suit_index(before, suit)
        suit_cards = live_cards & SUITS[suit]
        for step in range(seat_count):
            cards = after.hands[get_seat_after(table, before.table.turn, step)] & suit_cards
            top, bottom = offset + HoldingColumn.TOP_CARDS, offset + HoldingColumn.BOTTOM_CARDS
            _write_thermometer(out, offset + HoldingColumn.LENGTH, top, popcount(cards))
            offset += HoldingColumn.END
            while cards:
                higher_count = popcount(suit_cards >> lsb(cards)) - 1
                lower_count = popcount(suit_cards) - 1 - higher_count
                cards &= cards - 1
                if top + higher_count < bottom:
                    out[top + higher_count] = FEATURE_SCALE
                if bottom + lower_count < offset:
                    out[bottom + lower_count] = FEATURE_SCALE
        if table.trick_size:
            out[offset + TrickColumn.IS_LED] = FEATURE_SCALE * (table.led_suit == suit)
            if get_suit(table.best_card) == suit:
                higher_count = popcount(live_cards & get_cards_above(table.best_card))
                out[offset + TrickColumn.IS_WINNING] = FEATURE_SCALE
                out[offset + TrickColumn.IS_TOP_CARD_WINNING] = FEATURE_SCALE * (higher_count == 0)
                out[offset + TrickColumn.HIGHER_CARD_COUNT] = higher_count
    return len(SUITS) * suit_width


@jit
def _write_seats(
    table: PublicState,
    playout: PublicState,
    actor: Seat,
    seating: np.ndarray,
    out: np.ndarray,
    offset: int,
) -> int:
    """Write the seats' blocks from `offset`, and return the offset after them."""
    for step in range(table.rules.seats):
        seat = get_seat_after(table, actor, step)
        is_nil_alive = table.bids[seat] == 0 and table.tricks[seat] == 0
        fails_nil = is_nil_alive and playout.tricks[seat] > 0
        is_winning = table.trick_size > 0 and table.best_seat == seat
        is_leader = get_seat_after(table, seat, table.trick_size) == table.turn
        out[offset + SeatColumn.PLAYOUT_BID] = playout.bids[seat]
        out[offset + SeatColumn.TRICKS] = table.tricks[seat]
        out[offset + SeatColumn.PLAYOUT_TRICKS] = playout.tricks[seat] - table.tricks[seat]
        out[offset + SeatColumn.HAS_NO_BID] = FEATURE_SCALE * (table.bids[seat] == NO_BID)
        out[offset + SeatColumn.IS_NIL_ALIVE] = FEATURE_SCALE * is_nil_alive
        out[offset + SeatColumn.IS_BLIND] = FEATURE_SCALE * table.blind[seat]
        out[offset + SeatColumn.IS_NIL_IN_PLAYOUT] = FEATURE_SCALE * (playout.bids[seat] == 0)
        out[offset + SeatColumn.FAILS_NIL_IN_PLAYOUT] = FEATURE_SCALE * fails_nil
        out[offset + SeatColumn.IS_ON_TURN] = FEATURE_SCALE * (table.turn == seat)
        out[offset + SeatColumn.IS_WINNING] = FEATURE_SCALE * is_winning
        out[offset + SeatColumn.IS_LEADER] = FEATURE_SCALE * is_leader
        out[offset + SeatColumn.PLAYER + seating[seat]] = FEATURE_SCALE
        offset += SeatColumn.END
    return offset


@jit
def _write_contracts(
    table: PublicState, playout: PublicState, actor: Seat, out: np.ndarray, offset: int
) -> None:
    """Write the sides' blocks and the global block, from `offset`."""
    tricks_left = unclaimed = table.rules.hand_size - table.play_count // table.rules.seats
    for step in range(table.rules.sides):
        seat = get_seat_after(table, actor, step)
        needed = count_tricks_needed(table, seat)
        unclaimed -= max(needed, 0)
        spare, result = offset + SideColumn.SPARE_TRICKS, offset + SideColumn.PLAYOUT_SHORTFALL
        _write_thermometer(out, offset + SideColumn.TRICKS_NEEDED, spare, needed)
        _write_thermometer(out, spare, result, tricks_left - needed + 1)
        shortfall = min(max(count_tricks_needed(playout, seat), -MAX_SHORTFALL), MAX_SHORTFALL)
        out[result + MAX_SHORTFALL + shortfall] = FEATURE_SCALE
        offset += SideColumn.END
    middle, end = offset + GlobalColumn.UNCLAIMED_TRICKS, offset + GlobalColumn.TRICKS_LEFT
    _write_thermometer(out, offset + GlobalColumn.TRICK_PAIRS_LEFT, middle, tricks_left // 2)
    _write_thermometer(out, middle, end, unclaimed + 2)
    out[offset + GlobalColumn.TRICKS_LEFT] = tricks_left
    out[offset + GlobalColumn.SPADES_BROKEN] = FEATURE_SCALE * table.spades_broken
    out[offset + GlobalColumn.IS_BEFORE_PLAY] = FEATURE_SCALE * (table.phase < Phase.PLAYING)
