"""A complete bot for the bot protocol. Evaluate it: `spades eval cmd:examples/example_bot.py`."""

import json
import sys
from typing import Any

RANKS = "23456789TJQKALB"  # L and B are the jokers, LJ and BJ.


def get_suit(card: str) -> str:
    return "S" if card in ("LJ", "BJ") else card[1]


def get_strength(card: str, led_suit: str) -> tuple[bool, bool, int]:
    return get_suit(card) == "S", get_suit(card) == led_suit, RANKS.index(card[0])


def choose_bid(view: dict[str, Any]) -> int | str:
    """Bid one trick for each ace and king, and for each spade after the third."""
    tricks = sum(card[0] in "AK" for card in view["hand"])
    tricks += max(sum(get_suit(card) == "S" for card in view["hand"]) - 3, 0)
    legal_bids = [action for action in view["legal"] if isinstance(action, int)]
    return min(legal_bids, key=lambda bid: abs(bid - tricks), default="nil")


def choose_card(view: dict[str, Any]) -> str:
    """Lead the highest card. Follow with the lowest card that wins, or else the lowest card."""
    cards = sorted(view["legal"], key=lambda card: (get_suit(card) == "S", RANKS.index(card[0])))
    plays = [play["card"] for play in view["plays"]]
    trick = plays[len(plays) - len(plays) % len(view["bids"]) :]
    if not trick:
        return max(cards, key=lambda card: RANKS.index(card[0]))
    led_suit = get_suit(trick[0])
    best_strength = max(get_strength(card, led_suit) for card in trick)
    return next((card for card in cards if get_strength(card, led_suit) > best_strength), cards[0])


def choose_action(view: dict[str, Any]) -> int | str:
    for action in ("look", "keep"):  # Decline Blind Nil; keep each card in the draw.
        if action in view["legal"]:
            return action
    return choose_bid(view) if view["bids"][view["seat"]] is None else choose_card(view)


if __name__ == "__main__":
    for line in sys.stdin:
        try:
            reply = {"action": choose_action(json.loads(line))}
        except (ValueError, LookupError, TypeError) as error:
            reply = {"error": repr(error)}
        print(json.dumps(reply), flush=True)
