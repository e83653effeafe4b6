"""Converts information states to views: the JSON format of external bots and exports."""

from functools import lru_cache
from typing import Any

import numpy as np

from spades_env.engine.actions import ACTION_NAMES, ActionName
from spades_env.engine.cards import CARD_NAMES, NO_CARD, Card, format_cards
from spades_env.engine.state import NO_BID, RULES_RECORD
from spades_env.knowledge import build_action_masks
from spades_env.rules import Rules

type View = dict[str, Any]

_PRIVATE_COLUMNS = ("seat", "hand", "discarded", "offer", "given", "received")
_PUBLIC_COLUMNS = (
    *("rules", "dealer", "bids", "blind", "tricks", "scores", "bags", "tiebreak"),
    *("plays", "players", "play_count"),
)


@lru_cache(maxsize=256)
def _format_rules(record: tuple[Any, ...]) -> dict[str, Any]:
    return Rules.from_record(np.array(record, RULES_RECORD)[()]).to_compact_dict()


def format_bid(bid: int, blind: bool) -> ActionName | None:
    """Return the name of a bid in a view, or None for `NO_BID`."""
    return None if bid == NO_BID else "blind_nil" if blind else bid or "nil"


def _format_passed_cards(cards: list[Card]) -> list[str]:
    return [CARD_NAMES[card] for card in cards if card != NO_CARD]


def build_views(info_states: np.ndarray) -> list[View]:
    """Return a view for each `INFORMATION_STATE` record. docs/environment.md lists the keys."""
    table = info_states["table"]
    # Reading whole columns as lists is many times faster than reading record by record.
    private = {name: info_states[name].tolist() for name in _PRIVATE_COLUMNS}
    public = {name: table[name].tolist() for name in _PUBLIC_COLUMNS}
    seat_counts, side_counts = table["rules"]["seats"].tolist(), table["rules"]["sides"].tolist()
    views: list[View] = []
    for row, (seats, sides) in enumerate(zip(seat_counts, side_counts, strict=True)):
        plays = zip(
            public["players"][row], public["plays"][row][: public["play_count"][row]], strict=False
        )
        view = {
            "seat": private["seat"][row],
            "dealer": public["dealer"][row],
            "hand": format_cards(private["hand"][row]),
            "bids": list(
                map(format_bid, public["bids"][row][:seats], public["blind"][row], strict=False)
            ),
            "plays": [{"seat": seat, "card": CARD_NAMES[card]} for seat, card in plays],
            "tricks": public["tricks"][row][:seats],
            "scores": public["scores"][row][:sides],
            "bags": public["bags"][row][:sides],
            "legal": [],
            "rules": dict(_format_rules(public["rules"][row])),
        }
        if public["tiebreak"][row]:
            view["tiebreak"] = True
        if private["offer"][row] != NO_CARD:
            view["offer"] = CARD_NAMES[private["offer"][row]]
        if private["discarded"][row]:
            view["discarded"] = format_cards(private["discarded"][row])
        for name in ("given", "received"):
            if private[name][row][0] != NO_CARD:
                view[name] = _format_passed_cards(private[name][row])
        views.append(view)
    for row, action in np.argwhere(build_action_masks(info_states, len(ACTION_NAMES))).tolist():
        views[row]["legal"].append(ACTION_NAMES[action])
    return views
