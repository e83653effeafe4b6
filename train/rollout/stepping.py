"""Plays one hand of many games on their device. A kernel plays forced moves and simple bots."""

from collections.abc import Callable, Mapping

import numpy as np
import torch
from numba import prange
from torch import Tensor

from spades_agents.bots.easy import choose_easy_action
from spades_agents.bots.playout import choose_playout_action
from spades_agents.epsilon_random import sample_random_card
from spades_env.engine.actions import NO_ACTION, Action
from spades_env.engine.dealing import get_offer
from spades_env.engine.legality import find_forced_action, sample_legal_action
from spades_env.engine.prng import derive_seed, draw_seed
from spades_env.engine.state import MAX_SEATS, Games, GameState, Phase
from spades_env.engine.transitions import apply_action
from spades_env.jit.decorators import jit
from spades_env.jit.kernel import Int8Matrix, Int8Vector, Int64Vector, kernel
from spades_env.jit.launch import launch_kernel
from spades_train.config import PLAYERS, SELF

type RowPolicy = Callable[[Tensor], Tensor]
"""Maps the indices of games to a legal action for each. Both have shape (batch,)."""

_RANDOM, _EASY, _NORMAL = map(PLAYERS.index, ("random", "easy", "normal"))
_BASE_PLAYERS = np.arange(128)  # For each int8 index, the player whose policy it uses.
_BASE_PLAYERS[: len(PLAYERS)] = [PLAYERS.index(name.removeprefix("noisy_")) for name in PLAYERS]
_NO_PLAYER = -1


def play_hands(
    games: Tensor,
    seating: Tensor,
    policies: Mapping[int, RowPolicy],
    epsilon: float,
    rng: np.random.Generator,
    *,
    first_actions: Tensor | None = None,
    skip_forced: bool = True,
) -> None:
    """Play every game until its hand is scored, with one call for all that wait for a policy.

    Args:
        games: `GAME_STATE` records, modified in place.
        seating: int8 indices into `list_players`, of shape (game_count, seat_count).
        policies: By index, one for each seated player but `random`, `easy` and `normal`. It also
            plays that player's `noisy_` version.
        epsilon: The probability that a `noisy_` player plays a uniformly random card.
        rng: Seeds the bots.
        first_actions: A legal action for each game, which is played first.
        skip_forced: Whether a move without an alternative is played without calling its policy.
    """
    actions = games.new_full((len(games),), NO_ACTION, dtype=torch.int64)
    if first_actions is not None:
        actions.copy_(first_actions)
    next_players, is_waiting = torch.empty_like(actions, dtype=torch.int8), True
    while is_waiting:
        settings = epsilon, int(skip_forced), draw_seed(rng)
        launch_kernel(advance_games, games, seating, *settings, actions, next_players)
        is_waiting = False
        for player, policy in policies.items():
            if len(rows := (next_players == player).nonzero()[:, 0]):
                actions[rows], is_waiting = policy(rows), True


def seat_learner_everywhere(games: Tensor) -> Tensor:
    """Return the seating in which `SELF` has every seat of `games`."""
    return games.new_full((len(games), MAX_SEATS), SELF, dtype=torch.int8)


@kernel
def advance_games(
    games: Games,
    seating: Int8Matrix,
    epsilon: float,
    skip_forced: int,
    seed: int,
    actions: Int64Vector,
    next_players: Int8Vector,
) -> None:
    """Apply and clear each game's action, then play on until a policy is needed, and name it."""
    for row in prange(len(games)):
        game, action, action_seed = games[row], actions[row], derive_seed(seed, row)
        actions[row], next_players[row] = NO_ACTION, _NO_PLAYER
        while game.table.phase < Phase.HAND_OVER:
            if action == NO_ACTION:
                player, action_seed = seating[row, game.table.turn], derive_seed(action_seed, -1)
                if skip_forced:
                    action = find_forced_action(game.table, game.hands[game.table.turn])
                if action == NO_ACTION:
                    action = _choose_compiled_action(game, player, epsilon, action_seed)
                if action == NO_ACTION:
                    next_players[row] = _BASE_PLAYERS[player]
                    break
            apply_action(game, action)
            action = NO_ACTION


@kernel
def write_teacher_actions(games: Games, actions: Int64Vector) -> None:
    """Write the action of `normal` for the seat on turn in each game."""
    for row in prange(len(games)):
        actions[row] = choose_playout_action(games[row])


@jit
def _choose_compiled_action(game: GameState, player: int, epsilon: float, seed: int) -> Action:
    """Return the action of `player`, who is on turn, or `NO_ACTION` if that takes its policy."""
    table, hand, base_player = game.table, game.hands[game.table.turn], _BASE_PLAYERS[player]
    action = sample_random_card(table, hand, epsilon, seed) if base_player != player else NO_ACTION
    if action != NO_ACTION:
        return action
    if base_player == _NORMAL:
        return choose_playout_action(game)
    if base_player == _EASY:
        return choose_easy_action(table, hand, get_offer(game), seed)
    return sample_legal_action(table, hand, seed) if base_player == _RANDOM else NO_ACTION
