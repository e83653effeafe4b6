"""Information states: the only path from a game to an agent, an observation or a view."""

import numpy as np

from spades_env.engine.actions import LOOK, PLAY_BIG_JOKER
from spades_env.engine.cards import NO_CARD
from spades_env.engine.dealing import get_offer
from spades_env.engine.legality import write_mask
from spades_env.engine.state import (
    INFORMATION_STATE,
    MAX_PASSED,
    GameState,
    InformationState,
    Seat,
    get_partner,
)
from spades_env.errors import SpadesError
from spades_env.jit.decorators import jit
from spades_env.jit.intrinsics import copy_record


@jit
def write_info_state(game: GameState, seat: Seat, info_state: InformationState) -> None:
    """Overwrite `info_state` with what `seat` may see of `game`.

    Raises:
        SpadesError: If `seat` is out of range.
    """
    table = game.table
    if not 0 <= seat < table.rules.seats:
        raise SpadesError("seat must be at least 0 and less than the number of players")
    copy_record(info_state.table, table)
    info_state.seat = seat
    info_state.hand = 0 if table.face_down[seat] else game.hands[seat]
    info_state.discarded = game.discarded[seat] if table.rules.seats == 2 else 0
    info_state.offer = get_offer(game) if table.turn == seat else NO_CARD
    for index in range(MAX_PASSED):
        info_state.given[index] = game.given[seat, index]
        info_state.received[index] = game.given[get_partner(table, seat), index]


@jit
def _write_info_states(
    games: np.ndarray, rows: np.ndarray, seat: Seat | None, info_states: np.ndarray
) -> None:
    for index in range(len(rows)):
        game = games[rows[index]]
        write_info_state(game, game.table.turn if seat is None else seat, info_states[index])


def knowledge_of(
    games: np.ndarray, rows: np.ndarray | None = None, seat: Seat | None = None
) -> np.ndarray:
    """Return the information state of one seat in each of `games[rows]`.

    Args:
        games: `GAME_STATE` records, shape (game_count,).
        rows: Indices into `games`. By default, all of them.
        seat: The observer. By default, the seat on turn in each game.

    Returns:
        `INFORMATION_STATE` records, one for each selected game.

    Raises:
        SpadesError: If `seat` is out of range.
        IndexError: If one of `rows` is out of range.
    """
    all_rows = np.arange(len(games))
    rows = all_rows if rows is None else all_rows[rows]  # Compiled code checks no bounds.
    info_states = np.zeros(len(rows), INFORMATION_STATE)
    _write_info_states(games, rows, None if seat is None else int(seat), info_states)
    return info_states


@jit
def _write_masks(info_states: np.ndarray, masks: np.ndarray) -> None:
    for index in range(len(info_states)):
        info_state = info_states[index]
        if masks.shape[1] <= (PLAY_BIG_JOKER if info_state.table.rules.jokers else LOOK):
            raise SpadesError("action_count is too small for the rules of a state")
        if info_state.seat == info_state.table.turn:
            write_mask(info_state.table, info_state.hand, masks[index])


def build_action_masks(info_states: np.ndarray, action_count: int) -> np.ndarray:
    """Return int8 masks of the legal actions, shape (state_count, action_count).

    The row of a seat that is not on turn is all zeros.

    Raises:
        SpadesError: If `action_count` does not cover a state's card actions.
    """
    masks = np.zeros((len(info_states), action_count), np.int8)
    _write_masks(info_states, masks)
    return masks
