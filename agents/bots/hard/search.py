"""Evaluates each candidate action by playouts of `normal` on sampled determinizations."""

import numpy as np

from spades_agents.bots.hard.determinization import sample_determinizations
from spades_agents.bots.normal.policy import choose_normal_action
from spades_agents.bots.playout import play_out
from spades_env.engine.actions import (
    NIL,
    Action,
    action_to_bid,
    action_to_card,
    bid_to_action,
    card_to_action,
)
from spades_env.engine.cards import NO_CARD, Card, CardSet
from spades_env.engine.equivalence import get_equivalent_cards
from spades_env.engine.legality import get_legal_bids, get_legal_cards
from spades_env.engine.state import (
    GAME_STATE,
    MAX_PASSED,
    NO_SIDE,
    GameState,
    InformationState,
    Phase,
    Side,
    get_side,
)
from spades_env.engine.transitions import apply_action
from spades_env.jit.decorators import jit
from spades_env.jit.intrinsics import copy_record, lsb, popcount

_SAMPLE_COUNT = 64  # For a card. A bid uses twice as many.
_MIN_IMPROVEMENT = 0.002  # The gain in win probability needed to override `normal`'s action.


@jit
def _estimate_win_probability(game: GameState, side: Side) -> float:
    """Estimate the probability that `side` wins the game, once the hand is scored.

    The estimate is a softmax over the sides' scores, less `rules.bag_cost` for each bag.
    """
    table, bag_cost = game.table, game.table.rules.bag_cost
    own_score = table.scores[side] - bag_cost * table.bags[side]
    points_to_target = table.rules.target - table.scores[0]
    for other in range(1, table.rules.sides):
        points_to_target = min(points_to_target, table.rules.target - table.scores[other])
    # A lead counts for more near the target.
    temperature = 50 + 3 * np.sqrt(max(points_to_target, 0))
    normalizer = 0.0
    for other in range(table.rules.sides):
        logit = (table.scores[other] - bag_cost * table.bags[other] - own_score) / temperature
        normalizer += np.exp(min(logit, 30.0))  # The bound prevents overflow.
    if game.winner == NO_SIDE:
        return 1 / normalizer
    # In a finished game the softmax keeps 5% of the weight, to rank equal outcomes by score.
    return 0.95 * (game.winner == side) + 0.05 / normalizer


@jit
def _get_candidate_cards(info_state: InformationState, default_card: Card) -> CardSet:
    """Return one legal card of each equivalence class: `default_card`, or else the lowest."""
    legal, candidates = get_legal_cards(info_state.table, info_state.hand), 0
    while legal:
        equivalents = get_equivalent_cards(info_state, lsb(legal))
        candidates |= equivalents & 1 << default_card or equivalents & -equivalents
        legal &= ~equivalents
    return candidates


@jit
def _load_determinization(game: GameState, info_state: InformationState, hands: np.ndarray) -> None:
    copy_record(game.table, info_state.table)
    for seat in range(info_state.table.rules.seats):
        game.hands[seat] = hands[seat]
        for index in range(MAX_PASSED):
            game.given[seat, index] = NO_CARD
    for seat in range(2):
        game.discarded[seat] = info_state.discarded if seat == info_state.seat else 0


@jit
def _evaluate_playout(
    game: GameState, info_state: InformationState, hands: np.ndarray, action: Action
) -> float:
    """Play out `action` on the deal `hands` in `game`, and return the seat's win probability."""
    _load_determinization(game, info_state, hands)
    apply_action(game, action)
    play_out(game)
    return _estimate_win_probability(game, get_side(game.table, info_state.seat))


@jit
def _choose_hard_action(info_state: InformationState, seed: int, game: GameState) -> Action:
    table, is_bidding = info_state.table, info_state.table.phase == Phase.BIDDING
    default_action = choose_normal_action(
        table, info_state.hand, info_state.discarded, info_state.offer
    )
    if is_bidding and not table.face_down[info_state.seat]:
        # The candidates are Nil and the bids within 1 of the default; for a default Nil, 1 and 2.
        default_bid = action_to_bid(default_action)
        nearby_bids = 0b1110 << default_bid >> 2 if default_bid else 0b110
        candidates = get_legal_bids(table, info_state.hand) & (nearby_bids | 1)
    elif table.phase == Phase.PLAYING:
        default_card = action_to_card(default_action, table.rules.deuce_high)
        candidates = _get_candidate_cards(info_state, default_card)
    else:
        return default_action
    if popcount(candidates) == 1:
        return default_action

    sample_count = _SAMPLE_COUNT * (2 if is_bidding else 1)
    determinizations = sample_determinizations(info_state, sample_count, seed)
    best_action, best_value = default_action, -1.0
    while candidates:
        action = bid_to_action(lsb(candidates)) if is_bidding else card_to_action(lsb(candidates))
        candidates &= candidates - 1
        value = _MIN_IMPROVEMENT if action == default_action else 0.0
        bluff_gain = 0.0
        for hands in determinizations:
            playout_value = _evaluate_playout(game, info_state, hands, action)
            value += playout_value / sample_count
            if action == NIL and action != default_action and game.table.tricks[info_state.seat]:
                default_value = _evaluate_playout(game, info_state, hands, default_action)
                bluff_gain += (playout_value - default_value) / sample_count
        # `normal` trusts every Nil, and risks its contract against one. A gain from the deals in
        # which the Nil fails only exploits that opponent model, so it does not count.
        value -= max(bluff_gain, 0.0)
        if value > best_value:
            best_action, best_value = action, value
    return best_action


@jit
def write_hard_actions(info_states: np.ndarray, seeds: np.ndarray, actions: np.ndarray) -> None:
    scratch = np.zeros(1, GAME_STATE)
    for row in range(len(info_states)):
        actions[row] = _choose_hard_action(info_states[row], seeds[row], scratch[0])
