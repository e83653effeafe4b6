"""The criteria of the mistake test: which positions it uses, and which actions are errors there.

Each criterion is stricter than its detector in `mistakes`, to exclude the debatable cases.
"""

from enum import IntEnum

from spades_agents.arena.behaviour.mistakes import (
    count_remaining_tricks,
    count_sure_tricks,
    find_mistaken_cards,
    has_unbroken_nil,
    is_dominated_last_bid,
    is_underbid,
    may_trump_partners_winner,
)
from spades_agents.bots.normal.valuation import estimate_tricks
from spades_env.engine.cards import CardSet
from spades_env.engine.legality import get_legal_bids
from spades_env.engine.scoring import count_tricks_needed
from spades_env.engine.state import Phase, PublicState, Seat, get_partner, get_side
from spades_env.jit.decorators import jit
from spades_env.jit.intrinsics import lsb, msb

_MAX_LONG_SPADES_UNDERBID = 2  # A bid up to this far below a long run of top spades is no error.
_MAX_ESTIMATE_DISTANCE = 1.5  # Between the winning last bid and the hand's estimated tricks.
_MIN_SPARE_TRICKS = 3  # A contract that can lose this many tricks does not depend on one.


class Criterion(IntEnum):
    """The bidding criteria, followed by those of the card play."""

    DOOMED_NIL = 0
    LONG_SPADES = 1
    UNDERBID = 2
    LAST_BID = 3
    OPPONENTS_NIL = 4
    OWN_NIL = 5
    PARTNERS_NIL = 6


@jit
def find_errors(criterion: int, table: PublicState, hand: CardSet) -> int:
    """Return the erroneous bids or cards as a bitset: 0 unless the position meets `criterion`."""
    if criterion >= Criterion.OPPONENTS_NIL:
        return _find_card_errors(criterion, table, hand) if table.phase == Phase.PLAYING else 0
    if table.phase != Phase.BIDDING or table.face_down[table.turn]:
        return 0
    if criterion == Criterion.LAST_BID:
        return _find_last_bid_errors(table, hand)
    legal_bids, underbids = get_legal_bids(table, hand), 0
    for bid in range(table.rules.hand_size):
        underbids |= legal_bids & is_underbid(table, hand, bid) << bid
    if criterion == Criterion.DOOMED_NIL:
        return underbids & 1 if _is_trailing(table) else 0
    if criterion == Criterion.UNDERBID:
        return underbids if underbids > 1 else 0
    max_error = count_sure_tricks(table, hand) - _MAX_LONG_SPADES_UNDERBID - 1
    return underbids & (2 << max_error) - 1 if 0 < max_error <= msb(underbids) else 0


@jit
def _is_trailing(table: PublicState) -> bool:
    own_score, is_trailing = table.scores[get_side(table, table.turn)], False
    for side in range(table.rules.sides):
        is_trailing |= table.scores[side] > own_score
    return is_trailing


@jit
def _find_last_bid_errors(table: PublicState, hand: CardSet) -> int:
    """Return the dominated bids, if the next higher bid suits the hand and the unbid tricks."""
    if table.turn != table.dealer:
        return 0
    unbid_tricks = table.rules.hand_size + 0
    for seat in range(table.rules.seats):
        unbid_tricks -= max(table.bids[seat], 0)
    bid, errors = lsb(get_legal_bids(table, hand) & ~1), 0
    while bid <= unbid_tricks and is_dominated_last_bid(table, hand, bid):
        errors |= 1 << bid
        bid += 1
    distance = abs(bid - estimate_tricks(table, hand, table.rules.deck & ~hand))
    return errors if bid <= unbid_tricks and distance <= _MAX_ESTIMATE_DISTANCE else 0


@jit
def _find_card_errors(criterion: int, table: PublicState, hand: CardSet) -> CardSet:
    errors = find_mistaken_cards(table, hand)
    if not errors or may_trump_partners_winner(table, hand):
        return 0
    seat, winner = table.turn, table.best_seat
    if not has_unbroken_nil(table, winner):
        is_match = criterion == Criterion.OWN_NIL and not _depends_on_trick(table, winner)
    elif winner == get_partner(table, seat):
        is_match = criterion == Criterion.PARTNERS_NIL
    else:
        is_match = criterion == Criterion.OPPONENTS_NIL and not _depends_on_trick(table, seat)
    return errors if is_match else 0


@jit
def _depends_on_trick(table: PublicState, seat: Seat) -> bool:
    """Whether the contract of `seat` is open, with fewer than `_MIN_SPARE_TRICKS` to spare."""
    needed_count = count_tricks_needed(table, seat)
    spare_count = count_remaining_tricks(table) - needed_count
    return needed_count > 0 and 0 <= spare_count < _MIN_SPARE_TRICKS
