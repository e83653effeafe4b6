"""Heuristics that choose a card for one objective, such as winning or losing a trick.

Each takes one candidate from each suit and minimises a linear cost, whose weights were tuned by
self-play. The costs are branch-free, since a misprediction takes longer than the arithmetic.

In each suit, `held` is the seat's own cards and `outstanding` the unseen cards.
"""

from spades_env.engine.cards import ALL_SPADES, SPADES, SUITS, Card, CardSet
from spades_env.jit.decorators import jit
from spades_env.jit.intrinsics import lsb, msb, popcount

_MAX_KEY = 1 << 30
_CARD_BITS = 6  # A sort key is the cost, followed by the card in this many bits.
_CARD_MASK = (1 << _CARD_BITS) - 1


@jit
def _build_key(cost: int, card: Card, held: CardSet) -> int:
    """Return a key that sorts by `cost`, and last if the suit's cards `held` are empty."""
    return cost << _CARD_BITS | card if held else _MAX_KEY


@jit
def _extract_card(key: int) -> Card:
    return key & _CARD_MASK


@jit
def _get_extremes(held: CardSet) -> tuple[Card, Card]:
    """Return the lowest and highest of `held`. Both are valid shift counts if it is empty."""
    return lsb(held) & _CARD_MASK, msb(held | 1)


@jit
def choose_least_useful_card(cards: CardSet, unseen: CardSet) -> Card:
    """Return the best discard: not a spade, a winner or an honour's guard, if possible."""
    best_key = _build_key(1000, lsb(cards), cards)  # A spade, only if no other suit is left.
    for suit in range(SPADES):
        held, outstanding = cards & SUITS[suit], unseen & SUITS[suit]
        low, top = _get_extremes(held)
        length, higher_count = popcount(held), popcount(outstanding >> top)
        cost = (
            8 * length
            + 47 * ((higher_count == length - 1) & (higher_count < 3))
            + 18 * (outstanding >> low == 0)
        )
        best_key = min(best_key, _build_key(cost, low, held))
    return _extract_card(best_key)


@jit
def choose_most_dangerous_card(cards: CardSet, unseen: CardSet) -> Card:
    """Return the card most likely to win a trick: a spade, or a high card with few guards."""
    best_key = _MAX_KEY
    for suit in range(SPADES + 1):
        held, outstanding = cards & SUITS[suit], unseen & SUITS[suit]
        low, top = _get_extremes(held)
        cost = (
            9 * popcount(outstanding >> top)
            + 15 * popcount(outstanding >> low)
            + 4 * popcount(held)
            - 14 * popcount(outstanding)
        )
        best_key = min(best_key, _build_key(cost - 102 * (suit == SPADES), top, held))
    return _extract_card(best_key)


@jit
def choose_losing_lead(legal: CardSet, unseen: CardSet) -> Card:
    """Return the lead least likely to win the trick."""
    best_key = _MAX_KEY
    for suit in range(SPADES + 1):
        held, outstanding = legal & SUITS[suit], unseen & SUITS[suit]
        low, _ = _get_extremes(held)
        higher_count = popcount(outstanding >> low)
        cost = (
            6 * (popcount(outstanding) - higher_count)
            - 3 * higher_count
            + 55 * (higher_count == 0)
            + 12 * popcount(held)
        )
        cost += 5 * (suit == SPADES)
        best_key = min(best_key, _build_key(cost, low, held))
    return _extract_card(best_key)


@jit
def choose_attacking_lead(
    legal: CardSet, unseen: CardSet, target_voids: CardSet, cover_voids: CardSet
) -> Card:
    """Return a low lead in a suit that an opposing Nil bidder must follow.

    `target_voids` and `cover_voids` are the void masks of that bidder and of its partner.
    """
    best_key = _MAX_KEY
    for suit in range(SPADES + 1):
        held, outstanding = legal & SUITS[suit], unseen & SUITS[suit]
        low, _ = _get_extremes(held)
        higher_count = popcount(outstanding >> low)
        cost = (
            2 * (popcount(outstanding) - higher_count)
            - 3 * higher_count
            + 69 * (higher_count == 0)
            + 4 * popcount(held)
        )
        cost += 60 * (target_voids >> low & 1) + 34 * (cover_voids >> low & 1)
        cost += 27 * (suit == SPADES)
        best_key = min(best_key, _build_key(cost, low, held))
    return _extract_card(best_key)


@jit
def choose_covering_lead(legal: CardSet, unseen: CardSet, partner_voids: CardSet) -> Card:
    """Return a lead that a partner on Nil can duck or, preferably, discard on."""
    best_key = _MAX_KEY
    for suit in range(SPADES + 1):
        held, outstanding = legal & SUITS[suit], unseen & SUITS[suit]
        low, top = _get_extremes(held)
        higher_count, is_void = popcount(outstanding >> top), partner_voids >> top & 1
        cost = (
            18 * higher_count * (1 - is_void)
            - 22 * is_void
            - 9 * popcount(held)
            - 4 * popcount(outstanding)
        )
        best_key = min(
            best_key, _build_key(cost, low if is_void & (higher_count > 0) else top, held)
        )
    return _extract_card(best_key)


@jit
def choose_winning_lead(
    legal: CardSet, hand: CardSet, unseen: CardSet, opponent_ruffs: CardSet, partner_ruffs: CardSet
) -> Card:
    """Return a lead to cash a winner, give a ruff, force an ace, shorten a suit or draw trumps.

    `opponent_ruffs` and `partner_ruffs` are the suits that those seats are expected to ruff.
    """
    trumps, outstanding_trumps = hand & ALL_SPADES, unseen & ALL_SPADES
    low, top = _get_extremes(trumps)
    has_top_trump = outstanding_trumps >> top == 0
    cost = 24 - 41 * has_top_trump - 25 * popcount(trumps) + 6 * popcount(outstanding_trumps)
    best_key = _build_key(cost, top if has_top_trump else low, legal & ALL_SPADES)
    for suit in range(SPADES):
        held, outstanding = legal & SUITS[suit], unseen & SUITS[suit]
        low, top = _get_extremes(held)
        higher_count, is_ruffed = popcount(outstanding >> top), opponent_ruffs >> top & 1
        has_sequence = (popcount(held) > 1) & (
            popcount(outstanding >> msb(held & ~(1 << top) | 1)) == higher_count
        )
        leads_high = (higher_count == 0) | (has_sequence & (higher_count <= 2))
        cost = (
            6 * is_ruffed
            - 53 * (partner_ruffs >> top & 1)
            - 3 * popcount(outstanding)
            - higher_count
        )
        cost -= 15 * ((higher_count == 0) & (is_ruffed == 0)) + 11 * (
            (popcount(held) == 1) & (trumps != 0)
        )
        best_key = min(
            best_key, _build_key(cost, top if leads_high & (is_ruffed == 0) else low, held)
        )
    return _extract_card(best_key)
