"""Exploring starts: decisive endgames, skewed deals and close finishes.

Whole games reach too few of them for the policy to stop blundering there.
"""

import torch
from numba import prange
from torch import Tensor

from spades_agents.bots.playout import choose_playout_action, play_out
from spades_agents.epsilon_random import sample_random_card
from spades_env.engine.actions import NO_ACTION
from spades_env.engine.cards import ALL_SPADES, Card
from spades_env.engine.dealing import deal_stock, shuffle_stock
from spades_env.engine.legality import get_legal_cards
from spades_env.engine.prng import derive_seed, draw_integer
from spades_env.engine.state import (
    GAME_STATE,
    NO_LOSING_SCORE,
    Games,
    GameState,
    Phase,
    PublicState,
    get_side,
)
from spades_env.engine.transitions import apply_action, play_card
from spades_env.jit.decorators import jit
from spades_env.jit.intrinsics import allocate_record, copy_record, lsb, msb, popcount
from spades_env.jit.kernel import kernel
from spades_env.jit.launch import launch_kernel, view_field

MIN_MARGIN_DIFFERENCE = 30  # In points, between the lowest and the highest legal card.
MAX_FINISH_DISTANCE = 150  # In points, from a score that ends the game.
MAX_DEALS_PER_STATE = 50  # Bounds the search under rules in which cards seldom matter.


def sample_endgame_states(
    games: Tensor, requested_count: int, trick_limits: tuple[int, int], epsilon: float, seed: int
) -> Tensor:
    """Deal new hands, and let an ε-random `normal` play each until a card is decisive.

    Args:
        games: `GAME_STATE` records, from which the rules and scores are sampled.
        requested_count: The number of states. The result is shorter if too few are found.
        trick_limits: The most tricks left in a state cycles through this inclusive range.
        epsilon: The probability of a uniformly random card.
        seed: Determines the result.
    """
    states = games.new_empty(requested_count, games.shape[1])
    launch_kernel(search_endgames, states, games, *sorted(trick_limits), epsilon, seed)
    return states[view_field(states, GAME_STATE, "table.phase") == Phase.PLAYING]


def sample_bidding_states(games: Tensor, count: int, seed: int) -> Tensor:
    """Deal `count` new hands under the rules of random `games`.

    Two thirds of them are close finishes, in which this hand may end the game. In the others, one
    seat holds from one to all of the top spades.
    """
    states = games.new_empty(count, games.shape[1])
    launch_kernel(write_bidding_states, states, games, seed)
    return states


def seat_learner_on_turn(seating: Tensor, states: Tensor) -> Tensor:
    """Give each of `states` a row of `seating`, rotated so that its seat 0 is on turn."""
    (game_count, seat_count), device = seating.shape, seating.device
    turns = view_field(states, GAME_STATE, "table.turn")[:, None]
    seats = (torch.arange(seat_count, device=device) - turns) % seat_count
    return seating[torch.arange(len(states), device=device)[:, None] % game_count, seats]


@kernel
def search_endgames(
    states: Games, games: Games, low_limit: int, high_limit: int, epsilon: float, seed: int
) -> None:
    """Write a decisive state to each of `states`, or a scored hand if no deal has one."""
    for row in prange(len(states)):
        game, row_seed = states[row], derive_seed(seed, row)
        max_tricks_left = low_limit + row % (high_limit - low_limit + 1)
        for attempt in range(MAX_DEALS_PER_STATE):
            copy_record(game, games[draw_integer(len(games), row_seed, 2 * attempt)])
            game.seed = derive_seed(row_seed, 2 * attempt + 1)
            shuffle_stock(game)
            deal_stock(game)
            if _play_until_decisive(game, max_tricks_left, epsilon):
                break


@kernel
def write_bidding_states(states: Games, games: Games, seed: int) -> None:
    for row in prange(len(states)):
        game, row_seed = states[row], derive_seed(seed, row)
        copy_record(game, games[draw_integer(len(games), row_seed, 0)])
        game.seed = derive_seed(row_seed, 1)
        shuffle_stock(game)
        if row % 3:
            _sample_close_finish(game.table, derive_seed(row_seed, 2))
        else:
            _stack_top_spades(game, derive_seed(row_seed, 2))
        deal_stock(game)


@jit
def _sample_close_finish(table: PublicState, seed: int) -> None:
    """Put every side near the target, or one time in eight near the losing score."""
    rules = table.rules
    is_low = rules.losing_score != NO_LOSING_SCORE and draw_integer(8, seed, 0) == 0
    max_distance = min(MAX_FINISH_DISTANCE, rules.target - rules.losing_score - 1)
    for side in range(rules.sides):
        # The bound is random too, so that short distances are the most frequent.
        bound = 1 + draw_integer(2 * max_distance, seed, 3 * side + 1)
        distance = 1 + draw_integer(min(bound, max_distance), seed, 3 * side + 2)
        table.scores[side] = rules.losing_score + distance if is_low else rules.target - distance
        table.bags[side] = draw_integer(rules.bag_limit, seed, 3 * side + 3) * rules.bag_penalty
    table.tiebreak = False


@jit
def _stack_top_spades(game: GameState, seed: int) -> None:
    """Swap a random number of the highest spades into one seat's part of the stock."""
    rules = game.table.rules
    spades, start = rules.deck & ALL_SPADES, draw_integer(rules.seats, seed, 0) * rules.hand_size
    for offset in range(1 + draw_integer(min(rules.hand_size, popcount(spades)), seed, 1)):
        card, index = msb(spades), 0
        spades ^= 1 << card
        while game.stock[index] != card:
            index += 1
        game.stock[index] = game.stock[start + offset]
        game.stock[start + offset] = card


@jit
def _play_until_decisive(game: GameState, max_tricks_left: int, epsilon: float) -> bool:
    table = game.table
    while table.phase < Phase.HAND_OVER:
        hand, seed = game.hands[table.turn], derive_seed(game.seed, -1 - table.play_count)
        if (
            table.phase == Phase.PLAYING
            and popcount(hand) <= max_tricks_left
            and _is_decisive(game)
        ):
            return True
        action = sample_random_card(table, hand, epsilon, seed)
        apply_action(game, choose_playout_action(game) if action == NO_ACTION else action)
    return False


@jit
def _is_decisive(game: GameState) -> bool:
    cards = get_legal_cards(game.table, game.hands[game.table.turn])
    if popcount(cards) == 1:
        return False
    difference = 0
    for is_high in range(2):  # CUDA inlines each call, so one call site compiles faster.
        difference = (
            _compute_playout_margin(game, msb(cards) if is_high else lsb(cards)) - difference
        )
    return abs(difference) >= MIN_MARGIN_DIFFERENCE


@jit
def _compute_playout_margin(game: GameState, card: Card) -> int:
    """Return the hand's points for the side on turn after `card`, less those of all others."""
    playout = allocate_record(GAME_STATE)
    copy_record(playout, game)
    play_card(playout, card)
    play_out(playout)
    margin = 2 * playout.points[get_side(game.table, game.table.turn)]
    for side in range(game.table.rules.sides):
        margin -= playout.points[side]
    return margin
