"""Cards, and sets of cards as bitsets.

A card is `13 * suit + rank`, so within a suit a higher number is a stronger card. With
`deuce_high`, the two of spades is numbered `HIGH_DEUCE`, above the ace. The jokers follow it.
Bit `n` of a `CardSet` is set if the set holds card `n`.
"""

from collections.abc import Iterable

import numpy as np

from spades_env.jit.decorators import jit
from spades_env.jit.intrinsics import lsb

type Card = int
type CardSet = int

CLUBS, DIAMONDS, HEARTS, SPADES = range(4)
SUIT_NAMES = ("clubs", "diamonds", "hearts", "spades")
TWO_OF_SPADES, HIGH_DEUCE, LITTLE_JOKER, BIG_JOKER = 39, 52, 53, 54
NO_CARD = -1

CARD_NAMES = (*(rank + suit for suit in "CDHS" for rank in "23456789TJQKA"), "2S", "LJ", "BJ")
ALL_SPADES = 0xFFFF << TWO_OF_SPADES  # Includes HIGH_DEUCE and the jokers.
SUITS = np.array([0x1FFF, 0x1FFF << 13, 0x1FFF << 26, ALL_SPADES])  # A CardSet for each suit.
_SUIT_BY_CARD = np.minimum(np.arange(64) // 13, SPADES).astype(np.int8)


@jit
def get_suit(card: Card) -> int:
    return _SUIT_BY_CARD[card]


@jit
def get_cards_above(card: Card) -> CardSet:
    """Return the stronger cards of the same suit."""
    return SUITS[get_suit(card)] & (-2 << card)


@jit
def get_cards_beating(card: Card) -> CardSet:
    """Return the cards that beat `card` in a trick. Spades have the highest numbers."""
    return (SUITS[get_suit(card)] | ALL_SPADES) & (-2 << card)


@jit
def get_nth_card(cards: CardSet, index: int) -> Card:
    """Return the member of `cards` at `index`, counting from the lowest."""
    for _ in range(index):
        cards &= cards - 1
    return lsb(cards)


def list_cards(cards: CardSet) -> list[Card]:
    """Return the members of `cards` in ascending order.

    >>> list_cards(0b1010)
    [1, 3]
    """
    return [card for card, bit in enumerate(bin(cards)[:1:-1]) if bit == "1"]


def to_card_set(cards: Iterable[Card]) -> CardSet:
    return sum(1 << card for card in set(cards))


def format_cards(cards: CardSet) -> list[str]:
    """Return the names of `cards` in ascending order."""
    return [CARD_NAMES[card] for card in list_cards(cards)]
