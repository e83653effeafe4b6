"""Equivalent cards: those of one hand that win and lose exactly the same tricks."""

from spades_env.engine.cards import SUITS, Card, CardSet, get_suit
from spades_env.engine.state import InformationState
from spades_env.jit.decorators import jit
from spades_env.jit.intrinsics import msb


@jit
def get_equivalent_cards(info_state: InformationState, card: Card) -> CardSet:
    """Return the observer's cards that no other live card separates from `card`, itself included.

    A card is live if the observer has not seen it, or if it is winning the current trick.
    """
    table, suit = info_state.table, SUITS[get_suit(card)]
    separators = table.rules.deck & ~(table.played | info_state.hand | info_state.discarded)
    separators |= 1 << table.best_card if table.trick_size else 0
    above, below = separators & -2 << card, separators & (1 << card) - 1
    return info_state.hand & suit & (above & -above) - 1 & -1 << msb(below) + 1
