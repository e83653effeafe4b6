"""Starting games and hands."""

import numpy as np
from numba import prange

from spades_env.engine.cards import NO_CARD, Card
from spades_env.engine.prng import derive_seed, draw_integer
from spades_env.engine.state import (
    BLIND_ALWAYS,
    BLIND_BEHIND,
    GAME_STATE,
    MAX_PASSED,
    MAX_PLAYS,
    MAX_SEATS,
    MAX_SIDES,
    NO_BID,
    NO_SIDE,
    SPADE_LEAD_ANY,
    Games,
    GameState,
    Phase,
    PublicState,
    RulesRecord,
    get_seat_after,
    get_side,
)
from spades_env.jit.decorators import jit
from spades_env.jit.intrinsics import lsb
from spades_env.jit.kernel import Int64Vector, kernel


@jit
def reset_public_state(table: PublicState) -> None:
    """Reset `table` for a new hand. Its `rules`, `dealer` and `scores` must be set."""
    rules = table.rules
    top_score = table.scores[0]
    for side in range(1, rules.sides):
        top_score = max(top_score, table.scores[side])
    for seat in range(MAX_SEATS):
        table.bids[seat] = NO_BID
        table.void_masks[seat] = table.tricks[seat] = 0
        table.blind[seat] = False
    for seat in range(rules.seats):
        is_behind = top_score - table.scores[get_side(table, seat)] >= rules.blind_nil_deficit
        table.face_down[seat] = rules.blind_nil == BLIND_ALWAYS or (
            rules.blind_nil == BLIND_BEHIND and is_behind
        )
    table.played = table.play_count = table.trick_size = table.draws = table.passes = 0
    table.led_suit = table.best_card = table.best_seat = 0
    for index in range(MAX_PLAYS):  # Equal states must be equal byte for byte.
        table.plays[index] = table.players[index] = 0
    table.spades_broken = rules.spade_lead == SPADE_LEAD_ANY
    table.phase = Phase.DRAWING if rules.seats == 2 else Phase.BIDDING
    table.turn = get_seat_after(table, table.dealer, 1)


@jit
def shuffle_stock(game: GameState) -> None:
    """Fill `game.stock` by an inside-out Fisher-Yates shuffle, seeded by the hand's number."""
    seed, deck, size = derive_seed(game.seed, game.hands_played + 1), game.table.rules.deck, 0
    while deck:
        index = draw_integer(size + 1, seed, size)
        game.stock[size] = game.stock[index]
        game.stock[index] = lsb(deck)
        deck &= deck - 1
        size += 1


@jit
def deal_stock(game: GameState) -> None:
    """Start a hand from `game.stock`, unshuffled: `hand_size` cards to each seat from 0."""
    table, size = game.table, game.table.rules.hand_size
    reset_public_state(table)
    game.discarded[0] = game.discarded[1] = 0
    for seat in range(table.rules.seats):
        hand = 0
        if table.phase != Phase.DRAWING:
            for index in range(seat * size, (seat + 1) * size):
                hand |= 1 << game.stock[index]
        game.hands[seat] = hand
        for index in range(MAX_PASSED):
            game.given[seat, index] = NO_CARD


@jit
def get_offer(game: GameState) -> Card:
    """Return the card that the seat on turn may draw, or `NO_CARD`."""
    return game.stock[2 * game.table.draws] if game.table.phase == Phase.DRAWING else NO_CARD


@jit
def deal_next_hand(game: GameState) -> None:
    """Move the dealer one seat to the left, shuffle and deal."""
    game.table.dealer = get_seat_after(game.table, game.table.dealer, 1)
    shuffle_stock(game)
    deal_stock(game)


@jit
def start_game(game: GameState, seed: int) -> None:
    """Reset `game` and deal its first hand. `game.table.rules` must be set."""
    table = game.table
    game.seed, game.hands_played, game.winner = seed, 0, NO_SIDE
    for side in range(MAX_SIDES):
        game.points[side] = table.scores[side] = table.bags[side] = 0
    table.tiebreak = False
    table.dealer = draw_integer(table.rules.seats, seed, 0)
    deal_next_hand(game)


@kernel
def start_games(games: Games, seeds: Int64Vector) -> None:
    for row in prange(len(games)):
        start_game(games[row], seeds[row])


@kernel
def redeal_games(games: Games) -> None:
    """Deal each game's hand again, after a change to its dealer, scores or stock."""
    for row in prange(len(games)):
        deal_stock(games[row])


def create_games(rules: RulesRecord, seeds: np.ndarray) -> np.ndarray:
    """Create one game for each seed, with its first hand dealt.

    Args:
        rules: One `Rules.to_record()`, or an array of them with shape (game_count,).
        seeds: Shape (game_count,).

    Returns:
        `GAME_STATE` records, shape (game_count,).
    """
    games = np.zeros(len(seeds), GAME_STATE)
    for name in rules.dtype.names:  # Copying whole records would copy uninitialised padding.
        games["table"]["rules"][name] = rules[name]
    start_games(games, np.ascontiguousarray(seeds, np.int64))
    return games
