"""The global state that `state()` returns, for centralised critics.

It is one seat's observation, followed by `Layout.hidden_fields`, whose seats count from that seat.
"""

import numpy as np
from numba import prange

from spades_env.engine.state import Games, Phase, get_seat_after
from spades_env.jit.kernel import Int8Matrix, Int8Vector, kernel
from spades_env.observation import STOCK_SIZE, Layout, get_card_slot, write_cards


def encode_global_states(games: np.ndarray, seats: np.ndarray, layout: Layout) -> np.ndarray:
    """Return one int8 row for each game, from the point of view of its item of int8 `seats`."""
    observations, _ = layout.observe(games, seats)
    hidden = np.zeros((len(games), layout.state_size - layout.size), np.int8)
    write_hidden_states(games, seats, layout.card_count, hidden)
    return np.hstack([observations, hidden])


@kernel
def write_hidden_states(
    games: Games, observer_seats: Int8Vector, card_count: int, out: Int8Matrix
) -> None:
    for row in prange(len(games)):
        game, table = games[row], games[row].table
        seats = table.rules.seats
        for step in range(seats):
            seat = get_seat_after(table, observer_seats[row], step)
            write_cards(out[row], step * card_count, card_count, game.hands[seat])
            out[row, seats * card_count + step] = seat == table.turn
            out[row, seats * (card_count + 1) + step] = table.face_down[seat]
        if table.phase == Phase.DRAWING:
            for depth in range(STOCK_SIZE - 2 * table.draws):
                slot = get_card_slot(game.stock[2 * table.draws + depth], card_count)
                out[row, seats * (card_count + 2) + slot] = depth + 1
