"""The `easy` bot: bids its high-card count, and plays greedily with random errors."""

import numpy as np

from spades_agents.bots.normal.bidding import clamp_bid
from spades_agents.bots.normal.card_play import is_on_nil
from spades_env.engine.actions import DISCARD, KEEP, LOOK, Action, bid_to_action, card_to_action
from spades_env.engine.cards import ALL_SPADES, Card, CardSet, get_cards_beating, to_card_set
from spades_env.engine.legality import get_legal_bids, get_legal_cards, sample_legal_action
from spades_env.engine.prng import draw_integer
from spades_env.engine.state import Phase, PublicState
from spades_env.jit.decorators import jit
from spades_env.jit.intrinsics import lsb, msb, popcount

# The kings and aces of the side suits, and all spades from the queen (card 49) up.
_HIGH_CARDS = to_card_set(13 * suit + rank for suit in range(3) for rank in (11, 12)) | -1 << 49
_RANDOM_PLAY_PERIOD = 4  # A card is chosen at random with probability 1 / 4.


@jit
def _count_high_cards(table: PublicState, hand: CardSet) -> int:
    """Count `_HIGH_CARDS`, plus each spade beyond a quarter of the hand."""
    long_spades = popcount(hand & ALL_SPADES) - (table.rules.hand_size + 3) // 4
    return popcount(hand & _HIGH_CARDS) + max(long_spades, 0)


@jit
def choose_easy_action(table: PublicState, hand: CardSet, offer: Card, seed: int) -> Action:
    if table.phase == Phase.DRAWING:
        return KEEP if _HIGH_CARDS >> offer & 1 else DISCARD
    if table.phase == Phase.BIDDING:
        if table.face_down[table.turn]:
            return LOOK
        return bid_to_action(clamp_bid(get_legal_bids(table, hand), _count_high_cards(table, hand)))
    if table.phase != Phase.PLAYING or draw_integer(_RANDOM_PLAY_PERIOD, seed, 1) == 0:
        return sample_legal_action(table, hand, seed)
    legal = get_legal_cards(table, hand)
    if is_on_nil(table, table.turn):
        return card_to_action(lsb(legal))
    # Wins any trick that it can, even over its partner or for a bag.
    winners = legal & (get_cards_beating(table.best_card) if table.trick_size else _HIGH_CARDS)
    if not winners:
        return card_to_action(lsb(legal))
    return card_to_action(lsb(winners) if winners & ALL_SPADES else msb(winners))


@jit
def write_easy_actions(info_states: np.ndarray, seeds: np.ndarray, actions: np.ndarray) -> None:
    for row in range(len(info_states)):
        info_state = info_states[row]
        actions[row] = choose_easy_action(
            info_state.table, info_state.hand, info_state.offer, seeds[row]
        )
