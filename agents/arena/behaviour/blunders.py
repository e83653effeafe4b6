"""Detection of provable blunders in the penultimate trick.

A layout is an assignment of the unseen cards to the other seats that respects their shown voids.
Of a seat's last two cards, one is a provable blunder if, in every layout, its best outcome over all
legal continuations is at most the other card's worst, and the mean of that gap over the layouts is
at least `MIN_MEAN_GAP` points. An outcome is the side's margin in the hand.
"""

import numpy as np

from spades_env.engine.cards import NO_CARD, Card, CardSet
from spades_env.engine.legality import get_legal_cards
from spades_env.engine.scoring import score_side
from spades_env.engine.state import (
    MAX_PASSED,
    MAX_SEATS,
    PUBLIC_STATE,
    InformationState,
    Phase,
    PublicState,
    Side,
    get_partner,
    get_seat_after,
    get_side,
)
from spades_env.engine.transitions import record_card
from spades_env.jit.decorators import jit
from spades_env.jit.intrinsics import copy_record, lsb, msb, popcount

MIN_MEAN_GAP = 30
# The standard game has at most 90 layouts, but a game with undealt cards can have many millions.
# A position whose upper bound exceeds this limit is skipped.
MAX_LAYOUTS = 5000


@jit
def has_two_way_choice(table: PublicState, hand: CardSet) -> bool:
    """Whether the seat on turn holds exactly two cards, and may play either."""
    return (
        table.phase == Phase.PLAYING
        and popcount(hand) == 2
        and get_legal_cards(table, hand) == hand
    )


@jit
def find_provable_blunder(info_state: InformationState) -> Card:
    """Return the card that is a provable blunder for the seat on turn, or NO_CARD."""
    table, own_hand = info_state.table, info_state.hand
    if not has_two_way_choice(table, own_hand):
        return NO_CARD
    unseen = table.rules.deck & ~(table.played | own_hand | info_state.discarded)
    holders = _list_card_holders(table)
    if _bound_layout_count(table, holders, unseen) > MAX_LAYOUTS:
        return NO_CARD
    passed_cards = 0
    for index in range(MAX_PASSED):
        if info_state.given[index] != NO_CARD:
            passed_cards |= unseen & 1 << info_state.given[index]

    low, high, partner = lsb(own_hand), msb(own_hand), get_partner(table, table.turn)
    scratch, hands = np.empty(1, PUBLIC_STATE), np.zeros(MAX_SEATS, np.int64)
    layout_count = low_gap_sum = high_gap_sum = 0
    is_low_dominated = is_high_dominated = True

    # Depth-first enumeration of layouts, one card per entry of `holders`. A seat's two cards are
    # assigned in ascending order, so that each layout is visited once.
    untried, assigned = np.zeros(len(holders), np.int64), np.zeros(len(holders), np.int64)
    depth, unassigned = 0, unseen
    untried[0] = unseen & ~table.void_masks[holders[0]]
    while depth >= 0 and (is_low_dominated or is_high_dominated):
        seat = holders[depth]
        unassigned |= assigned[depth]
        hands[seat] &= ~assigned[depth]
        assigned[depth] = untried[depth] & -untried[depth]
        if not assigned[depth]:
            depth -= 1
            continue
        untried[depth] ^= assigned[depth]
        unassigned ^= assigned[depth]
        hands[seat] |= assigned[depth]
        if depth + 1 < len(holders):
            depth += 1
            candidates = unassigned & ~table.void_masks[holders[depth]]
            untried[depth] = untried[depth - 1] if holders[depth] == seat else candidates
        elif hands[partner] & passed_cards == passed_cards:
            low_worst, low_best = _compute_margin_range(table, hands, low, high, scratch[0])
            high_worst, high_best = _compute_margin_range(table, hands, high, low, scratch[0])
            layout_count += 1
            low_gap_sum += high_worst - low_best
            high_gap_sum += low_worst - high_best
            is_low_dominated &= low_best <= high_worst
            is_high_dominated &= high_best <= low_worst

    min_gap_sum = max(layout_count, 1) * MIN_MEAN_GAP * (table.rules.sides - 1)
    if is_low_dominated and low_gap_sum >= min_gap_sum:
        return low
    return high if is_high_dominated and high_gap_sum >= min_gap_sum else NO_CARD


@jit
def _list_card_holders(table: PublicState) -> np.ndarray:
    """List the other seats, each once for every card that it still holds."""
    seat_count = table.rules.seats
    follower_count = seat_count - 1 - table.trick_size
    holders = np.empty(seat_count - 1 + follower_count, np.int64)
    for index in range(len(holders)):
        offset = index // 2 if index < 2 * follower_count else index - follower_count
        holders[index] = get_seat_after(table, table.turn, offset + 1)
    return holders


@jit
def _bound_layout_count(table: PublicState, holders: np.ndarray, unseen: CardSet) -> float:
    """Return an upper bound on the number of layouts."""
    bound = 1.0
    for index in range(len(holders)):
        is_second_card = index > 0 and holders[index] == holders[index - 1]
        candidate_count = popcount(unseen & ~table.void_masks[holders[index]]) - is_second_card
        bound *= min(candidate_count, popcount(unseen) - index) / (1 + is_second_card)
    return bound


@jit
def _compute_margin_range(
    table: PublicState, hands: np.ndarray, card: Card, kept_card: Card, scratch: PublicState
) -> tuple[int, int]:
    """Return the worst and the best margin over all legal continuations after `card`."""
    own_seat, seat_count = table.turn, table.rules.seats
    follower_count = seat_count - 1 - table.trick_size
    worst, best = 1 << 30, -1 << 30
    for high_card_bits in range(1 << follower_count):  # Bit i: follower i plays its higher card.
        copy_record(scratch, table)
        record_card(scratch, card)
        for index in range(follower_count):
            cards = get_legal_cards(scratch, hands[scratch.turn])
            if high_card_bits >> index & 1 and popcount(cards) == 1:
                break  # The continuation equals the one with this bit cleared.
            record_card(scratch, msb(cards) if high_card_bits >> index & 1 else lsb(cards))
        else:
            for _ in range(seat_count):
                seat = scratch.turn
                last_card = kept_card if seat == own_seat else lsb(hands[seat] & ~scratch.played)
                record_card(scratch, last_card)
            margin = _compute_margin(scratch, get_side(table, own_seat))
            worst, best = min(worst, margin), max(best, margin)
    return worst, best


@jit
def _compute_margin(table: PublicState, own_side: Side) -> int:
    """Sum the side's lead in the hand over each other side. A bag costs `rules.bag_cost`."""
    margin, bag_points = 0, 0 - table.rules.bag_cost if table.rules.bag_penalty else 1
    for side in range(table.rules.sides):
        score = score_side(table, side, table.bags[side])
        points = score.contract + score.nil + bag_points * score.bags
        margin += points * (table.rules.sides - 1) if side == own_side else -points
    return margin
