"""Samples determinizations: deals of the unseen cards that fit an information state.

Voids and passed cards are hard constraints. A Metropolis chain weights the deals that satisfy them
by the likelihood of the other seats' bids.

A holder is a seat, or index `rules.seats` for the cards that no seat holds. `hands` has a `CardSet`
for each holder, and `holders` is a bitset of the holders whose cards are sampled.
"""

import math

import numpy as np

from spades_agents.bots.normal.bidding import get_nil_threshold
from spades_agents.bots.normal.policy import get_unseen_cards
from spades_agents.bots.normal.valuation import estimate_nil_probability, estimate_tricks
from spades_env.determinization import get_allowed_cards
from spades_env.engine.cards import ALL_SPADES, CardSet, get_nth_card
from spades_env.engine.deduction import get_played_cards
from spades_env.engine.prng import derive_seed, draw_integer
from spades_env.engine.state import NO_BID, InformationState, PublicState, Seat
from spades_env.jit.decorators import jit
from spades_env.jit.intrinsics import lsb, popcount

_MAX_REPAIRS = 2000
_BURN_IN = 8  # Initial samples that are discarded, since they correlate with the starting deal.
# Indices for `derive_seed`. Indices 0 to 6 seed the holders' initial cards.
_REPAIR_SEED_INDEX, _FIRST_SAMPLE_SEED_INDEX = 7, 8


@jit
def _sample_member(bitset: int, seed: int, index: int) -> int:
    return get_nth_card(bitset, draw_integer(popcount(bitset), seed, index))


@jit
def _sample_subset(cards: CardSet, size: int, seed: int) -> CardSet:
    """Return a uniformly random subset of `cards` with `size` members."""
    subset = 0
    while cards:
        if draw_integer(popcount(cards), seed, popcount(cards)) < size - popcount(subset):
            subset |= 1 << lsb(cards)
        cards &= cards - 1
    return subset


@jit
def compute_bid_nll(table: PublicState, seat: Seat, dealt_hand: CardSet) -> float:
    """Approximate -log P(bid of `seat` | `dealt_hand`), up to a constant."""
    if seat == table.rules.seats or table.bids[seat] == NO_BID or table.blind[seat]:
        return 0.0
    bid, unseen = table.bids[seat], table.rules.deck & ~dealt_hand
    if table.rules.mirrors:  # A large penalty approximates the exact constraint.
        return 8.0 * abs(popcount(dealt_hand & ALL_SPADES) - bid)
    if bid == 0:  # No penalty above the probability at which `normal` bids Nil.
        probability = estimate_nil_probability(table, dealt_hand, unseen)
        return 8 * max(get_nil_threshold(table) - probability, 0.0)
    error = abs(estimate_tricks(table, dealt_hand, unseen) - bid - 0.4)  # Bids are rounded down.
    return min(error, 1.5) * error  # Linear beyond 1.5 tricks, for robustness to outliers.


@jit
def _repair_deal(hands: np.ndarray, allowed: np.ndarray, holders: int, seed: int) -> None:
    """Swap cards at random until each holder has only its `allowed` cards.

    This takes a few steps if a valid deal exists. `_MAX_REPAIRS` bounds the loop if none does.
    """
    for step in range(_MAX_REPAIRS):
        invalid_holders = 0
        for holder in range(len(hands)):
            is_invalid = holders >> holder & 1 and hands[holder] & ~allowed[holder] != 0
            invalid_holders |= is_invalid << holder
        if not invalid_holders:
            return
        source = _sample_member(invalid_holders, seed, 4 * step)
        destination = _sample_member(holders, seed, 4 * step + 1)
        movable = hands[source] & ~allowed[source] & allowed[destination]
        if movable:
            returnable = hands[destination] & allowed[source] or hands[destination]
            swap = 1 << _sample_member(movable, seed, 4 * step + 2)
            swap |= 1 << _sample_member(returnable, seed, 4 * step + 3)
            hands[source] ^= swap
            hands[destination] ^= swap


@jit
def run_metropolis_step(
    table: PublicState, chain: np.ndarray, bid_nlls: np.ndarray, holders: int, seed: int
) -> None:
    """Propose that two holders reshuffle about half of the cards that both may hold.

    The rows of `chain` are each holder's hand, played cards and allowed cards. An accepted
    proposal updates the hands and `bid_nlls`.
    """
    hands, played, allowed = chain[0], chain[1], chain[2]
    first = _sample_member(holders, seed, 0)
    second = _sample_member(holders ^ 1 << first or holders, seed, 1)
    pool = (hands[first] | hands[second]) & allowed[first] & allowed[second] & derive_seed(seed, 2)
    old_cards = hands[first] & pool
    moved = old_cards ^ _sample_subset(pool, popcount(old_cards), derive_seed(seed, 3))
    first_nll = compute_bid_nll(table, first, hands[first] ^ moved | played[first])
    second_nll = compute_bid_nll(table, second, hands[second] ^ moved | played[second])
    log_ratio = bid_nlls[first] + bid_nlls[second] - first_nll - second_nll
    if derive_seed(seed, 4) / 2.0**63 < math.exp(log_ratio):
        hands[first] ^= moved
        hands[second] ^= moved
        bid_nlls[first], bid_nlls[second] = first_nll, second_nll


@jit
def sample_determinizations(
    info_state: InformationState, sample_count: int, seed: int
) -> np.ndarray:
    """Sample deals of the unseen cards. Consecutive samples are correlated.

    Args:
        info_state: The observer's information state. No card may be waiting to be drawn or passed.
        sample_count: The number of deals.
        seed: Determines the result.

    Returns:
        Shape (sample_count, rules.seats + 1): a `CardSet` for each holder.
    """
    table, seats = info_state.table, info_state.table.rules.seats
    chain, bid_nlls = np.zeros((3, seats + 1), np.int64), np.zeros(seats + 1)
    hands, played, allowed = chain[0], chain[1], chain[2]
    unseen = get_unseen_cards(table, info_state.hand, info_state.discarded)
    undealt, holders = unseen, 0
    for holder in range(seats + 1):
        played[holder] = get_played_cards(table, holder)
        allowed[holder] = get_allowed_cards(info_state, holder, unseen)
        hand_size = table.rules.hand_size - popcount(played[holder])
        size = hand_size if holder < seats else popcount(undealt)
        if holder != info_state.seat and size:
            hands[holder] = _sample_subset(undealt, size, derive_seed(seed, holder))
            undealt ^= hands[holder]
            holders |= 1 << holder
    hands[info_state.seat] = info_state.hand
    _repair_deal(hands, allowed, holders, derive_seed(seed, _REPAIR_SEED_INDEX))
    for holder in range(seats):
        bid_nlls[holder] = compute_bid_nll(table, holder, hands[holder] | played[holder])

    samples = np.empty((_BURN_IN + sample_count, seats + 1), np.int64)
    for row in range(len(samples)):
        sample_seed = derive_seed(seed, _FIRST_SAMPLE_SEED_INDEX + row)
        for step in range(2 * popcount(holders)):
            run_metropolis_step(table, chain, bid_nlls, holders, derive_seed(sample_seed, step))
        for holder in range(seats + 1):
            samples[row, holder] = hands[holder]
    return samples[_BURN_IN:]
