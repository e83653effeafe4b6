"""The deterministic policy of `normal`, for every phase."""

import numpy as np

from spades_agents.bots.normal.bidding import choose_bid
from spades_agents.bots.normal.card_heuristics import choose_losing_lead, choose_most_dangerous_card
from spades_agents.bots.normal.card_play import choose_card
from spades_env.engine.actions import DISCARD, KEEP, Action, card_to_action
from spades_env.engine.cards import SPADES, Card, CardSet, get_cards_above, get_suit
from spades_env.engine.state import Phase, PublicState
from spades_env.jit.decorators import jit
from spades_env.jit.intrinsics import popcount


@jit
def get_unseen_cards(table: PublicState, hand: CardSet, discarded: CardSet) -> CardSet:
    """Return the cards that a seat with this `hand` and `discarded` set has not seen."""
    return table.rules.deck & ~(table.played | hand | discarded)


@jit
def _should_keep(offer: Card, unseen: CardSet) -> bool:
    """Return whether `offer` is better than an average card from the stock."""
    return get_suit(offer) == SPADES or popcount(unseen & get_cards_above(offer)) <= 1


@jit
def _choose_card_to_pass(table: PublicState, hand: CardSet, unseen: CardSet) -> Card:
    """The Blind Nil bidder passes its most dangerous card, and the partner its safest."""
    if table.blind[table.turn]:
        return choose_most_dangerous_card(hand, unseen)
    return choose_losing_lead(hand, unseen)


@jit
def choose_normal_action(
    table: PublicState, hand: CardSet, discarded: CardSet, offer: Card
) -> Action:
    """Return the action of the seat on turn. The arguments are its information state."""
    unseen = get_unseen_cards(table, hand, discarded)
    if table.phase == Phase.PLAYING:
        return card_to_action(choose_card(table, hand, unseen))
    if table.phase == Phase.BIDDING:
        return choose_bid(table, hand, unseen)
    if table.phase == Phase.PASSING:
        return card_to_action(_choose_card_to_pass(table, hand, unseen))
    return KEEP if _should_keep(offer, unseen) else DISCARD


@jit
def write_normal_actions(info_states: np.ndarray, _seeds: np.ndarray, actions: np.ndarray) -> None:
    for row in range(len(info_states)):
        info_state = info_states[row]
        actions[row] = choose_normal_action(
            info_state.table, info_state.hand, info_state.discarded, info_state.offer
        )
