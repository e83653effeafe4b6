"""The game loop: plays a batch of games, with one agent call for all games that wait for it."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from spades_agents.agent import Agent, request_legal_actions
from spades_env.engine.actions import NO_ACTION, Action
from spades_env.engine.dealing import deal_next_hand
from spades_env.engine.legality import find_forced_action
from spades_env.engine.prng import derive_seed
from spades_env.engine.state import GAME_STATE, GameState, Phase
from spades_env.engine.transitions import apply_action
from spades_env.jit.decorators import jit
from spades_env.jit.intrinsics import copy_record
from spades_env.knowledge import knowledge_of

DEFAULT_MAX_HANDS = 200  # An evaluation truncates a game at this length.
MAX_ACTIONS = 96  # Per hand, of all kinds. Changing it changes every decision's seed.
_HAND_OVER, _GAME_OVER = -1, -2  # Values of `next_agents` that are not agent indices.

# One hand of the game in `row` of a batch: its state after the deal, and `length` actions.
HAND_RECORD = np.dtype(
    [("dealt", GAME_STATE), ("row", "i8"), ("length", "i8"), ("actions", "i1", MAX_ACTIONS)],
    align=True,
)
type HandRecord = Any


class Seeds(NamedTuple):
    """For each game, the seed of its deals and the seed of its agents' choices.

    The field names are hashed into the seeds: renaming one changes every seeded result.
    """

    deals: np.ndarray
    choices: np.ndarray

    @classmethod
    def derive(cls, seed: int, deal_numbers: np.ndarray) -> Seeds:
        """Derive both seeds for each of `deal_numbers`, an integer array of shape (game_count,).

        `derive_seed` is invertible, so SHA-256 separates the two streams: an agent cannot compute
        the deal from the seed of its choice.
        """
        digests = (hashlib.sha256(f"{name} {seed}".encode()).hexdigest() for name in cls._fields)
        return cls(*(_derive_seeds(int(digest[:15], 16), deal_numbers) for digest in digests))


def play_hands(
    games: np.ndarray,
    agents: Sequence[Agent],
    seating: np.ndarray,
    choice_seeds: np.ndarray,
    max_hands: int,
) -> Iterator[np.ndarray]:
    """Play games to their end. A forced card, bid or look is applied without calling an agent.

    Args:
        games: Shape (game_count,): newly dealt `GAME_STATE` records, modified in place.
        agents: Each receives only the information states of the seats that it plays.
        seating: Shape (game_count, players): an index into `agents` for each seat.
        choice_seeds: Shape (game_count,): the seeds of a game's decisions derive from these.
        max_hands: A game is truncated after this many hands.

    Yields:
        Arrays of the `HAND_RECORD`s that have just ended, before their games are dealt again.

    Raises:
        BotError: If an agent fails to return a legal action.
    """
    hands = np.zeros(len(games), HAND_RECORD)
    hands["dealt"], hands["row"] = games, np.arange(len(games))
    next_agents = np.zeros(len(games), np.int8)
    seeds = np.zeros(len(games), np.int64)
    batch = (games, hands, seating, choice_seeds, next_agents, seeds)
    rows = np.arange(len(games))
    _advance_to_decisions(*batch, rows)
    while (next_agents != _GAME_OVER).any():
        for index, agent in enumerate(agents):
            if len(rows := np.flatnonzero(next_agents == index)):
                actions = request_legal_actions(agent, knowledge_of(games, rows), seeds[rows])
                _step_games(games, hands, rows, actions)
                _advance_to_decisions(*batch, rows)
        if len(rows := np.flatnonzero(next_agents == _HAND_OVER)):
            yield hands.take(rows)
            next_agents[rows] = _GAME_OVER
            _advance_to_decisions(*batch, _deal_next_hands(games, hands, rows, max_hands))


@jit
def _derive_seeds(seed: int, indices: np.ndarray) -> np.ndarray:
    seeds = np.empty(len(indices), np.int64)
    for row in range(len(indices)):
        seeds[row] = derive_seed(seed, indices[row])
    return seeds


@jit
def _step_game(game: GameState, hand: HandRecord, action: Action) -> None:
    hand.actions[hand.length] = action
    hand.length += 1
    apply_action(game, action)


@jit
def _step_games(
    games: np.ndarray, hands: np.ndarray, rows: np.ndarray, actions: np.ndarray
) -> None:
    for index, row in enumerate(rows):
        _step_game(games[row], hands[row], actions[index])


@jit
def _advance_to_decisions(
    games: np.ndarray,
    hands: np.ndarray,
    seating: np.ndarray,
    choice_seeds: np.ndarray,
    next_agents: np.ndarray,
    seeds: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Apply the forced actions in `rows`, then write their `next_agents` and `seeds`."""
    for row in rows:
        game, hand = games[row], hands[row]
        action = find_forced_action(game.table, game.hands[game.table.turn])
        while action != NO_ACTION:
            _step_game(game, hand, action)
            action = find_forced_action(game.table, game.hands[game.table.turn])
        is_over = game.table.phase >= Phase.HAND_OVER
        next_agents[row] = _HAND_OVER if is_over else seating[row, game.table.turn]
        seeds[row] = derive_seed(choice_seeds[row], game.hands_played * MAX_ACTIONS + hand.length)


@jit
def _deal_next_hands(
    games: np.ndarray, hands: np.ndarray, rows: np.ndarray, max_hands: int
) -> np.ndarray:
    """Deal in those of `rows` that are neither over nor truncated, and return them."""
    active_rows, active_count = np.empty_like(rows), 0
    for row in rows:
        game = games[row]
        if game.table.phase != Phase.GAME_OVER and game.hands_played < max_hands:
            deal_next_hand(game)
            copy_record(hands[row].dealt, game)
            hands[row].length = 0
            active_rows[active_count] = row
            active_count += 1
    return active_rows[:active_count]
