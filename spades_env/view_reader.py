"""Parses a view into an information state, and rejects a view that no game can produce.

The bids, passes and plays are replayed through the engine, so that no rule is implemented twice.
"""

from array import array
from functools import lru_cache
from itertools import accumulate, chain
from typing import Annotated, Any, TypedDict

import numpy as np
from pydantic import ConfigDict, Field, GetPydanticSchema, Strict, with_config
from pydantic_core import core_schema

from spades_env.engine.actions import (
    ACTION_NAMES,
    BLIND_NIL,
    NO_ACTION,
    Action,
    action_to_bid,
    card_to_action,
    parse_action,
    parse_card,
    parse_cards,
    require_distinct_cards,
)
from spades_env.engine.cards import (
    CARD_NAMES,
    SUIT_NAMES,
    Card,
    CardSet,
    get_suit,
)
from spades_env.engine.legality import describe_illegal_action
from spades_env.engine.state import (
    INFORMATION_STATE,
    MAX_PASSED,
    MAX_PLAYS,
    MAX_SEATS,
    MAX_SIDES,
    NO_BID,
    RULES_RECORD,
    PublicState,
    RulesRecord,
    Seat,
)
from spades_env.errors import SpadesError
from spades_env.knowledge import build_action_masks
from spades_env.reset_options import Bags, Score, ScoreOptions
from spades_env.rules import Rules
from spades_env.view_replay import Violation, replay_view

_SeatField = Annotated[int, Strict(), Field(ge=0, lt=MAX_SEATS)]
_CardsField = Annotated[list[Any], Field(max_length=52)]
# A TypedDict reports an error for each unknown key, so the number of keys is checked first.
_MaxKeyCount = GetPydanticSchema(
    lambda source, handler: core_schema.chain_schema(
        [core_schema.dict_schema(max_length=8), handler(source)]
    )
)


@with_config(ConfigDict(extra="forbid"))
class _Play(TypedDict):
    seat: _SeatField
    card: Any


class _View(ScoreOptions):
    """A view's fields, with their types and sizes checked."""

    seat: _SeatField
    dealer: _SeatField
    hand: _CardsField
    bids: list[Any] = Field(max_length=MAX_SEATS)
    plays: list[Annotated[_Play, _MaxKeyCount]] = Field(max_length=52)
    tricks: list[Annotated[int, Strict()]] = Field(max_length=MAX_SEATS)
    scores: list[Score] = Field(max_length=MAX_SIDES)
    bags: list[Bags] = Field(max_length=MAX_SIDES)
    legal: list[Any] = Field(max_length=len(ACTION_NAMES))
    rules: dict[str, Any] = Field(default_factory=dict, max_length=32)
    offer: Any = None
    discarded: _CardsField = Field(default_factory=list)
    given: _CardsField = Field(default_factory=list, max_length=MAX_PASSED)
    received: _CardsField = Field(default_factory=list, max_length=MAX_PASSED)


def read_view(view: object) -> np.ndarray:
    """Parse and validate the view of the seat on turn.

    Args:
        view: Decoded JSON, in the format of docs/environment.md. Cards may be in any order and
            letter case, and `10H` is accepted for `TH`.

    Returns:
        One `INFORMATION_STATE` record, shape (1,).

    Raises:
        SpadesError: If the view is malformed, or no legal play from any deal can produce it.
    """
    if not isinstance(view, dict):
        raise SpadesError(f"a view is a JSON object, not {type(view).__name__}")
    parsed = _View.parse(view)
    rules = _parse_rules(parsed.rules)
    _validate_sizes(parsed, rules)
    initial_state = _build_initial_state(
        rules.tobytes(), parsed.dealer, (*parsed.scores,), (*parsed.bags,), parsed.tiebreak
    )
    info_states = np.frombuffer(bytearray(initial_state), INFORMATION_STATE)

    plays, offer = parsed.plays, [] if parsed.offer is None else [parsed.offer]
    played = [play["card"] for play in plays]
    parts = parsed.hand, played, offer, parsed.discarded, parsed.given, parsed.received
    cards, ends = parse_cards([*chain(*parts)], rules), [*accumulate(map(len, parts))]
    require_distinct_cards(cards[: ends[3]])  # A passed card may also be held or played.
    numbers = [NO_ACTION if bid is None else parse_action(bid) for bid in parsed.bids]
    # Clipped, since a JSON integer may exceed int64. Any such count is wrong.
    numbers += [count if 0 <= count <= MAX_PLAYS else -1 for count in parsed.tricks]
    numbers += [play["seat"] for play in plays]

    held_cards = np.zeros(MAX_SEATS, np.int64)
    values = np.frombuffer(array("q", [*ends, *cards, *numbers]), np.int64)
    violation, number = replay_view(info_states, held_cards, parsed.seat, values)
    if violation:
        table = info_states["table"][0]
        raise SpadesError(_describe_violation(violation, number, parsed, table, held_cards))
    legal = build_action_masks(info_states, len(ACTION_NAMES)).nonzero()[1].tolist()
    if sorted(map(parse_action, parsed.legal)) != legal:
        names = ", ".join(str(ACTION_NAMES[action]) for action in legal)
        raise SpadesError(f"legal: the rules allow exactly {names}")
    return info_states


@lru_cache(maxsize=256, typed=True)
def _parse_rules_cached(**settings: Any) -> RulesRecord:
    return Rules.parse(settings).to_record()


def _parse_rules(settings: dict[str, Any]) -> RulesRecord:
    if all(isinstance(value, (str, int)) for value in settings.values()):
        return _parse_rules_cached(**settings)
    return Rules.parse(settings).to_record()


@lru_cache(maxsize=8192)  # The views of a hand share it, and thousands of games run at once.
def _build_initial_state(
    rules: bytes, dealer: Seat, scores: tuple[int, ...], bags: tuple[int, ...], tiebreak: bool
) -> bytes:
    """Return an `INFORMATION_STATE` record with only these fields."""
    info_states = np.zeros(1, INFORMATION_STATE)
    info_states["table"]["rules"] = np.frombuffer(rules, RULES_RECORD)
    options = ScoreOptions(dealer=dealer, scores=[*scores], bags=[*bags], tiebreak=tiebreak)
    options.write_to_tables(info_states["table"])
    return info_states.tobytes()


def _validate_sizes(view: _View, rules: RulesRecord) -> None:
    seat_count, turn_count = int(rules["seats"]), len(view.discarded)
    if view.seat >= seat_count:
        raise SpadesError(f"seat: there is no seat {view.seat}")
    for name, values in (("bids", view.bids), ("tricks", view.tricks)):
        if len(values) != seat_count:
            raise SpadesError(f"{name}: expected {seat_count} entries, not {len(values)}")
    has_offer = view.offer is not None
    if seat_count != 2:
        if has_offer or turn_count:
            raise SpadesError("offer, discarded: only the two-player game has these")
    elif turn_count > (hand_size := rules["hand_size"]) or (turn_count < hand_size) != has_offer:
        raise SpadesError(
            f"discarded: {turn_count} cards, but the draw takes {hand_size} turns, "
            "with a card on offer at each and none afterwards"
        )


def _describe_violation(
    violation: int, number: int, view: _View, table: PublicState, held_cards: np.ndarray
) -> str:
    """Format a result of `replay_view`. `table` and `held_cards` are as it left them."""
    match violation:
        case Violation.BID:
            action, hand = parse_action(view.bids[number]), int(held_cards[number])
            return f"bids: {_describe_impossible_bid(table, hand, number, action)}"
        case Violation.PASS_COUNT:
            return "given, received: the counts do not match the passes that are due"
        case Violation.GIVEN_CARD:
            return f"{CARD_NAMES[number]} was given away but is still in the hand"
        case Violation.RECEIVED_CARD:
            return f"{CARD_NAMES[number]} was received but is not in the hand"
        case Violation.EARLY_PLAY:
            return "plays: a card is played before the bidding and passing are over"
        case Violation.HAND_OVER:
            return "plays: the hand is over, so no seat is on turn"
        case Violation.PLAY:
            play = view.plays[number]
            seat, card = play["seat"], parse_card(play["card"], table["rules"])
            reason = _describe_impossible_play(table, held_cards, seat, card)
            return f"plays.{number}: seat {seat} cannot play {CARD_NAMES[card]}: {reason}"
        case Violation.TURN:
            return f"it is seat {table['turn']}'s turn, not seat {view.seat}'s"
        case Violation.TRICKS:
            return f"tricks: the plays give {table['tricks'][: len(view.tricks)].tolist()}"
        case Violation.HAND_SIZE:
            return f"hand: expected {number} cards, not {len(view.hand)}"
    constraints = "voids and bids" if table["rules"]["mirrors"] else "voids"
    return f"the unseen cards cannot be dealt to fit the {constraints} shown"


def _describe_impossible_bid(table: PublicState, hand: CardSet, seat: Seat, action: Action) -> str:
    if seat != table["turn"]:
        return f"seat {seat} has bid before seat {table['turn']}"
    if action != BLIND_NIL and action_to_bid(action) == NO_BID:
        return f"{ACTION_NAMES[action]} is not a bid"
    return f"seat {seat}: {describe_illegal_action(table, hand, action)}"


def _describe_impossible_play(
    table: PublicState, held_cards: np.ndarray, seat: Seat, card: Card
) -> str:
    if seat != table["turn"]:
        return f"it is seat {table['turn']}'s turn"
    if table["void_masks"][seat] >> card & 1:
        return f"it has shown that it is out of {SUIT_NAMES[get_suit(card)]}"
    if (held_cards.sum() - held_cards[seat]) >> card & 1:
        return "that card was given to another seat"
    return describe_illegal_action(table, int(held_cards[seat]) | 1 << card, card_to_action(card))
