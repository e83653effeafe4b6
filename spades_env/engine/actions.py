"""Action numbers, and their conversions to and from names, cards and bids."""

from collections.abc import Sequence
from functools import lru_cache
from reprlib import repr as abbreviate
from typing import Any

from spades_env.engine.cards import (
    CARD_NAMES,
    HIGH_DEUCE,
    LITTLE_JOKER,
    NO_CARD,
    TWO_OF_SPADES,
    Card,
    CardSet,
    list_cards,
)
from spades_env.engine.state import NO_BID, RulesRecord
from spades_env.errors import SpadesError
from spades_env.jit.decorators import jit

type Action = int
type ActionName = str | int

NO_ACTION = -1
NIL, BLIND_NIL, LOOK = 52, 66, 67
PLAY_LITTLE_JOKER, PLAY_BIG_JOKER, KEEP, DISCARD, BID_FOURTEEN = range(68, 73)

ACTION_NAMES: tuple[ActionName, ...] = (
    *CARD_NAMES[:52],
    *("nil", *range(1, 14), "blind_nil", "look"),
    *("LJ", "BJ", "keep", "discard", *range(14, 18)),
)
_ACTIONS_BY_NAME = {str(name).upper(): action for action, name in enumerate(ACTION_NAMES)}
_ACTIONS_BY_NAME |= {"10" + suit: _ACTIONS_BY_NAME["T" + suit] for suit in "CDHS"}


def parse_action(name: object) -> Action:
    """Return the action called `name`, in any letter case. A number is a bid.

    >>> parse_action("10h") == parse_action("TH"), parse_action(3)
    (True, 55)

    Raises:
        SpadesError: If no action has that name.
    """
    key = str(name).strip().upper() if isinstance(name, str | int) else ""
    action = _ACTIONS_BY_NAME.get(key)
    if action is None:
        raise SpadesError(f"{abbreviate(name)} is not the name of a card, bid or choice")
    return action


def parse_card(name: object, rules: RulesRecord) -> Card:
    """Return the card called `name`. Raises `SpadesError` if it is not in `rules.deck`."""
    card = action_to_card(parse_action(name), bool(rules["deuce_high"]))
    if card == NO_CARD or not int(rules["deck"]) >> card & 1:
        raise SpadesError(f"{name!r} is not a card of this game's deck")
    return card


def parse_cards(names: Sequence[Any], rules: RulesRecord) -> list[Card]:
    """Apply `parse_card` to each of `names`, with a fast path for canonical spellings."""
    cards_by_name = _index_cards_by_name(int(rules["deck"]))
    try:
        return [cards_by_name[name] for name in names]
    except KeyError, TypeError:
        return [parse_card(name, rules) for name in names]


@lru_cache(maxsize=64)
def _index_cards_by_name(deck: CardSet) -> dict[str, Card]:
    return {CARD_NAMES[card]: card for card in list_cards(deck)}


def require_distinct_cards(cards: list[Card]) -> None:
    """Raise a `SpadesError` that names a duplicate in `cards`, if there is one."""
    if len(set(cards)) < len(cards):
        raise SpadesError(f"{CARD_NAMES[max(cards, key=cards.count)]} appears twice")


@jit
def card_to_action(card: Card) -> Action:
    if card < HIGH_DEUCE:
        return card
    return TWO_OF_SPADES if card == HIGH_DEUCE else card - LITTLE_JOKER + PLAY_LITTLE_JOKER


@jit
def action_to_card(action: Action, deuce_high: bool) -> Card:
    """Return the card that `action` plays, or `NO_CARD` for any other integer."""
    if 0 <= action < NIL:
        return HIGH_DEUCE if deuce_high and action == TWO_OF_SPADES else action
    if PLAY_LITTLE_JOKER <= action <= PLAY_BIG_JOKER:
        return action - PLAY_LITTLE_JOKER + LITTLE_JOKER
    return NO_CARD


@jit
def bid_to_action(bid: int) -> Action:
    """Return the action that bids `bid` tricks; 0 is Nil."""
    return NIL + bid if bid <= 13 else BID_FOURTEEN + bid - 14


@jit
def action_to_bid(action: Action) -> int:
    """Return the tricks that `action` bids (0 for Nil), or `NO_BID`, also for Blind Nil."""
    if NIL <= action < BLIND_NIL:
        return action - NIL
    return action - BID_FOURTEEN + 14 if BID_FOURTEEN <= action < BID_FOURTEEN + 4 else NO_BID
