"""The bidding rules of `normal`. The coefficients are empirical."""

from spades_agents.bots.normal.valuation import estimate_nil_probability, estimate_tricks
from spades_env.engine.actions import BLIND_NIL, LOOK, Action, bid_to_action
from spades_env.engine.cards import CardSet
from spades_env.engine.legality import get_legal_bids, get_minimum_bid
from spades_env.engine.scoring import TRICK_POINTS, get_contract, get_nil_points
from spades_env.engine.state import NO_BID, PublicState, Side, get_partner, get_side
from spades_env.jit.decorators import jit
from spades_env.jit.intrinsics import lsb, msb

# By seat count: the offset added to the estimated tricks before they are rounded down.
_BID_OFFSETS = (0.0, 0.0, -0.65, -0.05, -0.1, 0.0, 0.55)
_STANDARD_BAG_COST = 8  # `rules.bag_cost` under the default rules.
_HIGH_BID_POINTS = 60  # The most that a number bid is expected to add to the score.
_NIL_MAX_TRICKS = 3.7  # Nil is considered only below this trick estimate.
_FORCED_NIL_THRESHOLD = 0.35  # The Nil threshold when a number bid would lose the game.
_MAX_OVERBID = 2  # Tricks added to the bid, at most, to outscore a side that reaches the target.


@jit
def _get_leading_opponent(table: PublicState, side: Side) -> Side:
    """Return the side with the highest score, other than `side`."""
    first, second = 1 if side == 0 else 0, 1 if side == 2 else 2
    if table.rules.sides == 3 and table.scores[second] > table.scores[first]:
        return second
    return first


@jit
def _get_mean_tricks(table: PublicState) -> float:
    return table.rules.hand_size / table.rules.seats


@jit
def _project_score(table: PublicState, side: Side) -> float:
    """Return the score of `side` if it makes its bids. Later bids are assumed average."""
    score = table.scores[side] + 0.0
    for seat in range(side, table.rules.seats, table.rules.sides):
        if table.bids[seat] == 0:
            score += get_nil_points(table, seat)
        elif table.bids[seat] != NO_BID:
            score += TRICK_POINTS * table.bids[seat]
        elif seat != table.turn:
            score += 9 * _get_mean_tricks(table)  # 90% of the points for those tricks.
    return score


@jit
def _get_points_to_survive(table: PublicState) -> float:
    """Return the points that this bid needs to outscore a side about to reach the target.

    The result is 0 or less if no side is about to, or if the bidder's side is ahead already.
    """
    side = get_side(table, table.turn)
    opponent_score = _project_score(table, _get_leading_opponent(table, side)) + 1  # With one bag.
    if opponent_score < table.rules.target:
        return 0.0
    return opponent_score - _project_score(table, side)


@jit
def _should_bid_blind_nil(table: PublicState) -> bool:
    partner = get_partner(table, table.turn)
    if partner == table.turn or table.bids[partner] == 0 or get_minimum_bid(table):
        return False
    face_up_points = max(table.rules.nil_points, _HIGH_BID_POINTS)
    return (
        table.rules.blind_nil_points > face_up_points
        and _get_points_to_survive(table) > face_up_points + TRICK_POINTS
    )


@jit
def get_nil_threshold(table: PublicState) -> float:
    """Return the success probability that a Nil needs, beside an average partner.

    It is 0.6 for a Nil of 100 points, and higher where a Nil gains less over a number bid.
    """
    return 0.5 + 14 / (table.rules.nil_points + 40)


@jit
def _get_bag_offset(table: PublicState) -> float:
    """Return the tricks to add to the estimate: 0.2 for each doubling of the cost of a bag."""
    if not table.rules.bag_penalty:
        return -0.25
    return 0.2 * msb(max(table.rules.bag_cost // _STANDARD_BAG_COST, 1))


@jit
def _compute_bid_shortfall(table: PublicState) -> float:
    """Return by how many tricks the bids so far are below average."""
    shortfall = 0.0
    for seat in range(table.rules.seats):
        bid = table.bids[seat]
        shortfall += (_get_mean_tricks(table) - bid) * (bid != NO_BID and not table.blind[seat])
    return shortfall


@jit
def clamp_bid(bids: int, trick_count: int) -> int:
    """Clamp `trick_count` to the range of the bitset `bids`, avoiding Nil unless forced."""
    return min(max(trick_count, lsb(bids & ~1 or bids)), msb(bids))


@jit
def choose_bid(table: PublicState, hand: CardSet, unseen: CardSet) -> Action:
    """Return the bidding action of the seat on turn."""
    seat, rules = table.turn, table.rules
    if table.face_down[seat]:
        return BLIND_NIL if _should_bid_blind_nil(table) else LOOK
    bids, partner = get_legal_bids(table, hand), get_partner(table, seat)
    tricks = estimate_tricks(table, hand, unseen) + 0.07 * _compute_bid_shortfall(table)
    tricks += _BID_OFFSETS[rules.seats] + _get_bag_offset(table)
    target_bid = min(int(tricks), rules.hand_size - get_contract(table, seat))
    deficit = _get_points_to_survive(table)

    if bids & 1 and table.bids[partner] != 0 and tricks < _NIL_MAX_TRICKS:
        partner_strength = table.bids[partner] - 3 if table.bids[partner] > 0 else 0
        threshold = get_nil_threshold(table) - 0.04 * partner_strength
        if min(deficit, rules.nil_points) > TRICK_POINTS * (target_bid + 1):
            threshold = _FORCED_NIL_THRESHOLD
        if estimate_nil_probability(table, hand, unseen) > threshold:
            return bid_to_action(0)
    required_bid = int(deficit // TRICK_POINTS) + 1
    if deficit > 0 and target_bid < required_bid <= target_bid + _MAX_OVERBID:
        target_bid = required_bid
    return bid_to_action(clamp_bid(bids, target_bid))
