"""Tests whether any deal is consistent with a seat's observations."""

import numpy as np

from spades_env.engine.cards import ALL_SPADES, SUITS, CardSet
from spades_env.engine.state import NO_BID, PublicState, Seat
from spades_env.jit.decorators import jit
from spades_env.jit.intrinsics import popcount


@jit
def get_played_cards(table: PublicState, seat: Seat) -> CardSet:
    """Return the cards that `seat` has played in this hand."""
    cards = 0
    for index in range(table.play_count):
        if table.players[index] == seat:
            cards |= 1 << table.plays[index]
    return cards


@jit
def can_deal(
    table: PublicState, observer_seat: Seat, held_cards: np.ndarray, seen_cards: CardSet
) -> bool:
    """Return whether the unseen cards can complete the other seats' hands.

    By Hall's theorem they can, unless some subset of the suits has fewer cards than there are
    slots that only those suits can fill. In Mirrors, a bid splits a seat's slots into spades and
    non-spades.

    Args:
        table: The public state, whose `void_masks` and `bids` are the constraints.
        observer_seat: The seat whose hand is complete already.
        held_cards: A `CardSet` for each seat: the cards that it is known to hold.
        seen_cards: Unplayed cards that cannot be dealt: `held_cards` and the observer's discards.
    """
    rules = table.rules
    unseen = rules.deck & ~table.played & ~seen_cards
    for suit_subset in range(1 << len(SUITS)):
        subset_cards = 0
        for suit in range(len(SUITS)):
            subset_cards |= SUITS[suit] if suit_subset >> suit & 1 else 0
        surplus = popcount(unseen & subset_cards)
        for seat in range(rules.seats):
            if seat == observer_seat or table.bids[seat] == NO_BID:  # No constraint before its bid.
                continue
            located_cards = get_played_cards(table, seat) | held_cards[seat]
            slot_count = rules.hand_size - popcount(located_cards)
            alternatives = unseen & ~table.void_masks[seat] & ~subset_cards
            if rules.mirrors:
                spade_slot_count = table.bids[seat] - popcount(located_cards & ALL_SPADES)
                if not 0 <= spade_slot_count <= slot_count:
                    return False
                surplus -= 0 if alternatives & ALL_SPADES else spade_slot_count
                slot_count, alternatives = slot_count - spade_slot_count, alternatives & ~ALL_SPADES
            surplus -= 0 if alternatives else slot_count
        if surplus < 0:
            return False
    return True
