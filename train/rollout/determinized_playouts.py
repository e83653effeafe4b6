"""Playouts of each candidate action on other deals of the cards that the actor cannot see.

The critic's values hold for the true deal. An average over several deals has less variance, but it
assumes that `normal` plays on, so it suits the start of training.
"""

from typing import Annotated, Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from spades_agents.bots.hard.determinization import compute_bid_nll, run_metropolis_step
from spades_agents.bots.playout import play_out
from spades_env.engine.deduction import get_played_cards
from spades_env.engine.prng import derive_seed
from spades_env.engine.state import GAME_STATE, Games, get_side
from spades_env.engine.transitions import apply_action
from spades_env.jit.intrinsics import allocate_record, copy_record
from spades_env.jit.kernel import Int64Vector, kernel
from spades_env.jit.launch import launch_kernel
from spades_env.rules import Rules
from spades_train.models.equity import SCORE_FEATURE_COUNT, write_score_features

METROPOLIS_STEP_COUNT = 4  # Between successive deals. The chain starts at the true deal.

type CardSets = Annotated[Any, np.int64, 3]


def sample_deals(rules: Rules, games: Tensor, deal_count: int, seed: int) -> Tensor:
    """Reshuffle the hands of the seats not on turn, given their voids and bids.

    Returns:
        A `CardSet` for each hand, of shape (game_count, deal_count, seat_count).
    """
    chains = games.new_empty(len(games), 3, rules.players, dtype=torch.int64)
    bid_nlls = games.new_empty(len(games), rules.players, dtype=torch.float64)
    deals = chains.new_empty(len(games), deal_count, rules.players)
    launch_kernel(write_deals, games, seed, chains, bid_nlls, deals)
    return deals


def play_out_deals(
    rules: Rules, games: Tensor, deals: Tensor, rows: Tensor, actions: Tensor
) -> Tensor:
    """Play `actions[i]` in `games[rows[i]]` on each of that game's `deals`, and finish the hand.

    Returns:
        Score features from the actor's side on, of shape (action_count, deal_count, side_count,
        SCORE_FEATURE_COUNT).
    """
    shape = len(rows), deals.shape[1], rules.sides, SCORE_FEATURE_COUNT
    scores = games.new_empty(shape, dtype=torch.float32)
    launch_kernel(write_playout_scores, rows, actions, games, deals, scores.flatten(2))
    return scores


@kernel
def write_deals(
    games: Games,
    seed: int,
    chains: CardSets,
    bid_nlls: Annotated[Any, np.float64, 2],
    deals: CardSets,
) -> None:
    for row in prange(len(games)):
        game, table, chain, holders = games[row], games[row].table, chains[row], 0
        for seat in range(table.rules.seats):
            chain[0, seat], chain[1, seat] = game.hands[seat], get_played_cards(table, seat)
            chain[2, seat] = ~table.void_masks[seat]
            if seat != table.turn and game.hands[seat]:
                holders |= 1 << seat
                bid_nlls[row, seat] = compute_bid_nll(table, seat, chain[0, seat] | chain[1, seat])
        step_seed = derive_seed(seed, row)
        for deal in range(deals.shape[1]):
            for _ in range(METROPOLIS_STEP_COUNT if holders & (holders - 1) else 0):
                step_seed = derive_seed(step_seed, -1)
                run_metropolis_step(table, chain, bid_nlls[row], holders, step_seed)
            for seat in range(table.rules.seats):
                deals[row, deal, seat] = chain[0, seat]


@kernel
def write_playout_scores(
    rows: Int64Vector,
    actions: Int64Vector,
    games: Games,
    deals: CardSets,
    scores: Annotated[Any, np.float32, 3],
) -> None:
    playout = allocate_record(GAME_STATE)
    for index in prange(len(rows)):
        game = games[rows[index]]
        for deal in range(deals.shape[1]):
            copy_record(playout, game)
            for seat in range(deals.shape[2]):
                playout.hands[seat] = deals[rows[index], deal, seat]
            apply_action(playout, actions[index])
            play_out(playout)
            write_score_features(
                playout, get_side(game.table, game.table.turn), scores[index][deal]
            )
