"""Replays a parsed view through the engine, and finds the first claim that no game can produce."""

from enum import IntEnum

import numpy as np

from spades_env.engine.actions import BLIND_NIL, LOOK, NO_ACTION, action_to_bid
from spades_env.engine.cards import NO_CARD, TWO_OF_SPADES, CardSet
from spades_env.engine.dealing import reset_public_state
from spades_env.engine.deduction import can_deal
from spades_env.engine.legality import get_legal_cards, is_legal
from spades_env.engine.state import (
    MAX_PASSED,
    NO_BID,
    InformationState,
    Phase,
    PublicState,
    Seat,
    get_partner,
    get_seat_after,
)
from spades_env.engine.transitions import record_bid, record_card, record_draw, record_pass
from spades_env.jit.decorators import jit


class Violation(IntEnum):
    """What is wrong with a view. The comments say what the number that comes with it means."""

    NONE = 0
    BID = 1  # The seat. `held_cards` has the hand against which its bid was checked.
    PASS_COUNT = 2
    GIVEN_CARD = 3  # The card, which is still in the hand.
    RECEIVED_CARD = 4  # The card, which is not in the hand.
    EARLY_PLAY = 5
    HAND_OVER = 6
    PLAY = 7  # The index of the play.
    TURN = 8
    TRICKS = 9
    HAND_SIZE = 10  # The expected size.
    DEAL = 11


@jit
def replay_view(
    info_states: np.ndarray, held_cards: np.ndarray, seat: Seat, values: np.ndarray
) -> tuple[Violation, int]:
    """Complete `info_states[0]`, whose rules, dealer and scores are set.

    The arguments are few and flat, since passing an array costs more than the whole replay.

    Args:
        info_states: One `INFORMATION_STATE` record.
        held_cards: Zeros. Receives a `CardSet` for each seat: the cards that it is known to hold.
        seat: The observer.
        values: First, the cumulative sizes of six lists of cards: the hand, the plays, the offer,
            the discards, and the cards given and received. Then those cards, each seat's bid as
            an action or `NO_ACTION`, each seat's tricks, and the seat of each play.
    """
    ends, cards, numbers = values[:6], values[6 : 6 + values[5]], values[6 + values[5] :]
    state = info_states[0]
    table, seat_count = state.table, state.table.rules.seats
    plays, given, received = cards[ends[0] : ends[1]], cards[ends[3] : ends[4]], cards[ends[4] :]
    tricks, players = numbers[seat_count : 2 * seat_count], numbers[2 * seat_count :]
    state.seat, state.offer = seat, cards[ends[1]] if ends[2] > ends[1] else NO_CARD
    state.hand, state.discarded = (
        _join_cards(cards[: ends[0]]),
        _join_cards(cards[ends[2] : ends[3]]),
    )
    for index in range(MAX_PASSED):
        state.given[index] = given[index] if index < len(given) else NO_CARD
        state.received[index] = received[index] if index < len(received) else NO_CARD
    held_cards[seat], hand_size = state.hand, table.rules.hand_size + len(received) - len(given)
    for index in range(len(plays)):
        if players[index] == seat:
            held_cards[seat] |= 1 << plays[index]
            hand_size -= 1

    reset_public_state(table)
    if table.phase == Phase.DRAWING:
        for _ in range(2 * (ends[3] - ends[2]) + (state.offer != NO_CARD and seat == table.dealer)):
            record_draw(table)
    violation, number = _replay_bids(table, held_cards, seat, numbers)
    if violation == Violation.NONE:
        violation, number = _replay_passes(table, held_cards, seat, given, received)
    if violation == Violation.NONE:
        violation, number = _replay_plays(table, held_cards, players, plays)
    if violation != Violation.NONE:
        return violation, number
    if table.turn != seat:
        return Violation.TURN, 0
    if table.phase == Phase.BIDDING and state.hand:
        record_bid(table, LOOK)

    for other in range(seat_count):
        if table.tricks[other] != tricks[other]:
            return Violation.TRICKS, 0
    if table.phase == Phase.DRAWING:
        hand_size = ends[3] - ends[2]
    if ends[0] != hand_size and not table.face_down[seat]:
        return Violation.HAND_SIZE, hand_size
    return Violation.NONE if _can_complete_deal(state, held_cards) else Violation.DEAL, 0


@jit
def _join_cards(cards: np.ndarray) -> CardSet:
    card_set = 0
    for card in cards:
        card_set |= 1 << card
    return card_set


@jit
def _replay_bids(
    table: PublicState, held_cards: np.ndarray, observer_seat: Seat, actions: np.ndarray
) -> tuple[Violation, int]:
    for index in range(table.rules.seats):
        seat = get_seat_after(table, table.dealer, index + 1)
        action, bid = actions[seat], action_to_bid(actions[seat])
        if action == NO_ACTION:
            continue
        # Only Mirrors reads the hand. Assume that another seat holds the spades that it bid;
        # `can_deal` checks that later.
        assumed_hand = (1 << max(bid, 0)) - 1 << TWO_OF_SPADES
        hand = held_cards[seat] if seat == observer_seat else assumed_hand
        is_bid = table.turn == seat and (action == BLIND_NIL or bid != NO_BID)
        if is_bid and action != BLIND_NIL:
            record_bid(table, LOOK)
        if not (is_bid and is_legal(table, hand, action)):
            held_cards[seat] = hand
            return Violation.BID, seat
        record_bid(table, action)
    return Violation.NONE, 0


@jit
def _replay_passes(
    table: PublicState, held_cards: np.ndarray, seat: Seat, given: np.ndarray, received: np.ndarray
) -> tuple[Violation, int]:
    partner = get_partner(table, seat)
    given_count = received_count = given_flags = 0  # A bit for each pass, with the last lowest.
    while table.phase == Phase.PASSING:
        if table.turn == seat:
            if given_count == len(given):
                break
            given_count, given_flags = given_count + 1, given_flags << 1 | 1
        elif table.turn == partner:
            if received_count == len(received):
                break
            received_count, given_flags = received_count + 1, given_flags << 1
        record_pass(table)
    if given_count < len(given) or received_count < len(received):
        return Violation.PASS_COUNT, 0

    # Undo the passes in reverse order. A card's last pass determines its current holder.
    hand, located_cards = held_cards[seat], 0
    for index in range(len(given) + len(received)):
        is_given = given_flags >> index & 1
        given_count, received_count = given_count - is_given, received_count - (1 - is_given)
        card = given[given_count] if is_given else received[received_count]
        if hand >> card & 1 == is_given:
            return Violation.GIVEN_CARD if is_given else Violation.RECEIVED_CARD, card
        held_cards[partner] |= is_given << card & ~located_cards
        hand, located_cards = hand ^ 1 << card, located_cards | 1 << card
    return Violation.NONE, 0


@jit
def _replay_plays(
    table: PublicState, held_cards: np.ndarray, players: np.ndarray, plays: np.ndarray
) -> tuple[Violation, int]:
    if len(plays) and table.phase != Phase.PLAYING:
        return Violation.EARLY_PLAY, 0
    if len(plays) >= table.rules.seats * table.rules.hand_size:
        return Violation.HAND_OVER, 0
    for index in range(len(plays)):
        seat, card = players[index], plays[index]
        impossible = table.void_masks[seat]
        for other in range(table.rules.seats):
            impossible |= held_cards[other] if other != seat else 0
        playable = get_legal_cards(table, held_cards[seat] | 1 << card) & ~impossible
        if seat != table.turn or not playable >> card & 1:
            return Violation.PLAY, index
        held_cards[seat] &= ~(1 << card)
        record_card(table, card)
    return Violation.NONE, 0


@jit
def _can_complete_deal(state: InformationState, held_cards: np.ndarray) -> bool:
    seen_cards = state.discarded
    for cards in held_cards:
        seen_cards |= cards
    table = state.table
    return table.phase == Phase.PASSING or can_deal(table, state.seat, held_cards, seen_cards)
