"""Hand evaluation before the play: expected tricks, and the probability of making Nil.

Both estimates use a binomial model of the unseen cards, so one set of coefficients serves every
seat count and deck. The numeric literals are those coefficients, fitted to self-play results.
"""

from math import comb

import numpy as np

from spades_env.engine.cards import ALL_SPADES, SPADES, SUITS, CardSet
from spades_env.engine.state import PublicState
from spades_env.jit.decorators import jit
from spades_env.jit.intrinsics import lsb, msb, popcount

_PROBABILITY_STEPS = 48  # Probabilities are rounded to multiples of 1 / 48 for the table lookup.
_MAX_SUIT_LENGTH = 16


def _tabulate_binomial_tails() -> np.ndarray:
    """Tabulate P(Binomial(n, p) >= k), indexed by [p * _PROBABILITY_STEPS, n, k]."""
    p = np.linspace(0, 1, _PROBABILITY_STEPS + 1)[:, None, None]
    k = np.arange(_MAX_SUIT_LENGTH + 1)
    n = k[:, None]
    coefficients = np.array([[comb(trials, successes) for successes in k] for trials in k])
    pmf = coefficients * p**k * (1 - p) ** np.maximum(n - k, 0)
    return np.ascontiguousarray(pmf[..., ::-1].cumsum(-1)[..., ::-1], np.float32)


_BINOMIAL_TAILS = _tabulate_binomial_tails()


@jit
def _get_binomial_tail(p: float, card_count: int, min_count: int) -> float:
    """Return P(a seat holds at least `min_count` of `card_count` cards), with `p` for each."""
    p_index = np.uint64(p * _PROBABILITY_STEPS + 0.5)
    return _BINOMIAL_TAILS[p_index, np.uint64(card_count), np.uint64(min_count)]


@jit
def _get_joint_probability(table: PublicState, probability: float) -> float:
    """Return the probability that an independent event occurs for all 1, 2 or 4 opponents."""
    seats = table.rules.seats
    return probability if seats == 2 else probability**2 if seats < 6 else probability**4


@jit
def _clip_probability(probability: float) -> float:
    return min(max(probability, 0.0), 1.0)


@jit
def _get_holding_probabilities(table: PublicState, unseen: CardSet) -> tuple[float, float]:
    """Return P(one other seat holds an unseen card): for a low card, and an honour or spade."""
    p = table.rules.hand_size / popcount(unseen)
    if table.rules.seats == 2:  # The draw biases the opponent's hand towards strong cards.
        return 0.74 * p, 1.74 * p
    return p, p


@jit
def _evaluate_side_suit(
    table: PublicState, suit_cards: CardSet, unseen_in_suit: CardSet, p_low: float, p_dealt: float
) -> tuple[float, float]:
    """Return the expected honour tricks and ruffing opportunities in a suit's first three rounds.

    `p_dealt` is the probability that an unseen honour is in another seat's hand.
    """
    length, tricks, ruffs = popcount(suit_cards), 0.0, 0.0
    for index in range(3):
        card = msb(suit_cards | 1)
        suit_cards &= ~(1 << card)
        higher_count = popcount(unseen_in_suit >> card) * p_dealt
        p_guarded = _clip_probability(0.55 * (length - index - higher_count) + 0.22)
        round_number = index + 1 + ((higher_count > 0.7) & (index < length))
        p_follows = _get_binomial_tail(p_low, popcount(unseen_in_suit), round_number)
        p_all_follow = _get_joint_probability(table, p_follows)
        p_survives = (index < length) * p_guarded * (0.05 + p_all_follow)
        tricks += p_survives / (1 + 0.17 * higher_count**2)
        ruffs += (index >= length) * p_all_follow
    return tricks, ruffs


@jit
def estimate_tricks(table: PublicState, hand: CardSet, unseen: CardSet) -> float:
    """Estimate the tricks of `hand` from side suits, high and long spades, and ruffs."""
    p_low, p_strong = _get_holding_probabilities(table, unseen)
    p_dealt = (table.rules.seats - 1) * p_strong
    honour_tricks = ruffs = trump_tricks = 0.0
    for suit in range(SPADES):
        suit_estimate = _evaluate_side_suit(
            table, hand & SUITS[suit], unseen & SUITS[suit], p_low, p_dealt
        )
        honour_tricks, ruffs = honour_tricks + suit_estimate[0], ruffs + suit_estimate[1]

    spades, unseen_in_suit = hand & ALL_SPADES, unseen & ALL_SPADES
    length, other_length = popcount(spades), popcount(unseen_in_suit) * p_strong
    for index in range(length):
        card = msb(spades)
        spades ^= 1 << card
        higher_count = popcount(unseen_in_suit >> card) * p_dealt
        p_guarded = _clip_probability(0.5 * (length - index) - 0.04 * higher_count - 0.05)
        p_high = p_guarded / (1 + 0.16 * higher_count**2)
        p_long = _clip_probability(1.12 + 0.13 * (index - other_length) - 0.2 * table.rules.seats)
        trump_tricks += p_high + p_long - p_high * p_long
    spare_trumps = length - trump_tricks
    ruff_tricks = 2.53 * spare_trumps * ruffs / (ruffs + 6.7 * spare_trumps + 0.01)
    return honour_tricks + trump_tricks + ruff_tricks


@jit
def estimate_nil_probability(table: PublicState, hand: CardSet, unseen: CardSet) -> float:
    """Estimate the probability that `hand` takes no trick.

    A card takes a trick if every opponent can play under it and the partner cannot cover it.
    """
    p_low, p_strong = _get_holding_probabilities(table, unseen)
    has_partner = table.rules.seats > table.rules.sides
    probability = 1.0
    for suit in range(SPADES + 1):
        cards, unseen_in_suit = hand & SUITS[suit], unseen & SUITS[suit]
        p_held = p_strong if suit == SPADES else p_low
        for round_number in range(1, popcount(cards) + 1):
            unseen_count = popcount(unseen_in_suit)
            higher_count = popcount(unseen_in_suit >> lsb(cards))
            p_void = 1 - _get_binomial_tail(p_held, unseen_count, round_number)
            p_lower = _get_binomial_tail(p_held, unseen_count - higher_count, round_number)
            p_under = _get_joint_probability(table, p_void + p_lower)
            if suit == SPADES:
                p_cover = 1.53 * _get_binomial_tail(p_held, higher_count, popcount(cards))
                p_win = 0.18 + 0.45 * p_under if higher_count else 1.0
            else:
                p_higher = _get_binomial_tail(p_held, higher_count, 1)
                p_cover = 1.37 * p_void + 0.89 * (1 - p_void) * p_higher
                p_win = 0.74 * p_under * _clip_probability(3.23 - 0.74 * round_number)
            probability *= 1 - _clip_probability(p_win * (1 - has_partner * p_cover))
            cards &= cards - 1
    return probability
