"""Episodes and rewards over a batch of games, shared by the AEC and vector environments."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numba import prange
from pydantic import Field

from spades_env.determinization import determinize_games
from spades_env.engine.actions import Action
from spades_env.engine.dealing import create_games, deal_next_hand, start_game
from spades_env.engine.legality import describe_illegal_action, is_legal
from spades_env.engine.prng import derive_seed
from spades_env.engine.state import NO_SIDE, Games, GameState, Phase, RulesRecord, Side, get_side
from spades_env.engine.transitions import apply_action
from spades_env.errors import SpadesError
from spades_env.jit.decorators import jit, jit_inline
from spades_env.jit.kernel import FloatMatrix, Int8Vector, Int64Vector, kernel
from spades_env.observation import Layout
from spades_env.reset_options import ResetOptions
from spades_env.rules import Rules
from spades_env.validation import NonBoolInt
from spades_env.view_reader import read_view

REWARDS = ("margin", "points", "win")
MARGIN, POINTS, WIN = range(3)
RUNNING, TERMINATED, TRUNCATED = range(3)
ALL_LEGAL = -1
_RESTART_SEED_INDEX = -2  # Dealing uses the non-negative indices of a game's seed.


class EpisodeSettings(Rules):
    """The keyword arguments of every environment: the rules, and the episode settings."""

    reward: Literal["margin", "points", "win"] = "margin"
    episode: Literal["game", "hand"] = "game"
    max_hands: NonBoolInt = Field(default=200, ge=1, le=1_000_000)

    def to_rules(self) -> Rules:
        return Rules.parse(self.model_dump(include=set(Rules.model_fields)))


class Episodes:
    """A batch of games whose settings differ only in `STANDARD_SETTINGS` and `SCORING_SETTINGS`.

    Attributes:
        games: `GAME_STATE` records, shape (game_count,).
        status: `RUNNING`, `TERMINATED` or `TRUNCATED` for each game.
        rules: The first game's rules.
        layout: It has the scoring fields if any game needs them.
        step_options: The last three arguments of `apply_actions`.
    """

    def __init__(self, settings: Sequence[EpisodeSettings]) -> None:
        shared = settings[0]
        distinct = {id(item): item for item in settings}  # Hashing settings is slow.
        records = np.array([item.to_record() for item in distinct.values()])
        record_indices = {key: index for index, key in enumerate(distinct)}
        self.rules = shared.to_rules()
        custom_settings = (item for item in distinct.values() if item.has_custom_scoring)
        self.layout = Layout(next(custom_settings, shared).to_rules())
        self._rules_records = records[[record_indices[id(item)] for item in settings]]
        self.step_options = (
            REWARDS.index(shared.reward),
            int(shared.episode == "hand"),
            shared.max_hands,
        )
        self.games = create_games(self._rules_records, np.zeros(len(settings), np.int64))
        self.status = np.zeros(len(settings), np.int8)

    def create_games(
        self, rows: np.ndarray, seeds: np.ndarray, options: dict[str, Any] | None
    ) -> np.ndarray:
        """Return a new game for each of `rows`, from its seed and the options of `reset`.

        Raises:
            SpadesError: If `options` is invalid.
        """
        options = options or {}
        for name in options.keys() - {*ResetOptions.model_fields, "view"}:
            message = f"ignoring the unknown reset option {name!r}"
            warnings.warn(message, skip_file_prefixes=(str(Path(__file__).parent),))
        values = {name: options[name] for name in ResetOptions.model_fields if name in options}
        games = create_games(self._rules_records[rows], seeds)
        if options.get("view") is not None:
            if values:
                raise SpadesError(f"view: it specifies the whole hand, so omit {', '.join(values)}")
            [info_state] = read_view(options["view"])
            _require_same_rules(games["table"]["rules"], info_state["table"]["rules"])
            determinize_games(games, info_state)
        elif values:
            ResetOptions.parse(values).apply_to(games)
        return games

    def reset(self, rows: np.ndarray, seeds: np.ndarray, options: dict[str, Any] | None) -> None:
        """Replace the games in ascending `rows` by those of `create_games`, or change nothing."""
        games = self.create_games(rows, seeds, options)
        if len(rows) == len(self.games):
            self.games = games
        else:
            self.games[rows] = games
        self.status[rows] = RUNNING

    def step(self, rows: np.ndarray, actions: np.ndarray, rewards: np.ndarray) -> int:
        """Apply one action to each running game in `rows`, and restart the other games there.

        Args:
            rows: Distinct int64 indices of games. They are not checked.
            actions: int64, one for each of `rows`.
            rewards: Shape (game_count, players). A game's row is written if its hand ends.

        Returns:
            `ALL_LEGAL`, or the index of the first illegal action, in which case nothing changes.
        """
        if len(actions) != len(rows) or rewards.shape != (len(self.games), self.rules.players):
            raise SpadesError(
                f"actions {actions.shape} and rewards {rewards.shape} do not match "
                f"{len(rows)} of {len(self.games)} games of {self.rules.players} players"
            )
        return _step_games(self.games, self.status, rows, actions, rewards, *self.step_options)


def _require_same_rules(records: np.ndarray, view_record: RulesRecord) -> None:
    for record in records[records != view_record][:1]:
        expected, actual = dict(Rules.from_record(record)), dict(Rules.from_record(view_record))
        name = next(name for name in expected if expected[name] != actual[name])
        raise SpadesError(
            f"view: it has {name}={actual[name]!r}, but the environment has {expected[name]!r}; "
            'create the environment with **view["rules"]'
        )


def describe_rejection(game: GameState, action: Action) -> str:
    """Return the error message for an `action` that is illegal in `game`."""
    return describe_illegal_action(game["table"], int(game["hands"][game["table"]["turn"]]), action)


@jit
def _compute_reward(game: GameState, side: Side, reward_kind: int, is_single_hand: int) -> float:
    """Return the reward of `side` for the hand just scored."""
    other_side_count = game.table.rules.sides - 1
    own_points, other_points, best_other_points = game.points[side], 0, -(2**31)
    for other in range(other_side_count + 1):
        if other != side:
            other_points += game.points[other]
            best_other_points = max(best_other_points, game.points[other])
    if reward_kind == POINTS:
        return own_points
    if reward_kind == MARGIN:
        return own_points - other_points / other_side_count
    if game.winner != NO_SIDE:
        return 1 if game.winner == side else -1
    return (
        (own_points > best_other_points) - (own_points < best_other_points) if is_single_hand else 0
    )


@jit
def _is_illegal(game: GameState, status: int, action: Action) -> bool:
    return status == RUNNING and not is_legal(game.table, game.hands[game.table.turn], action)


@jit_inline
def _step_game(
    game: GameState,
    status: int,
    action: Action,
    rewards: np.ndarray,
    reward_kind: int,
    is_single_hand: int,
    max_hands: int,
) -> int:
    """Apply a legal `action`, or restart `game` if it is not running. Return its new status."""
    table = game.table
    if status != RUNNING:
        start_game(game, derive_seed(game.seed, _RESTART_SEED_INDEX))
        return RUNNING
    apply_action(game, action)
    if table.phase < Phase.HAND_OVER:
        return RUNNING
    for seat in range(table.rules.seats):
        rewards[seat] = _compute_reward(game, get_side(table, seat), reward_kind, is_single_hand)
    if table.phase == Phase.GAME_OVER or is_single_hand:
        return TERMINATED
    if game.hands_played >= max_hands:
        return TRUNCATED
    deal_next_hand(game)
    return RUNNING


@jit_inline
def _step_games(
    games: np.ndarray,
    status: np.ndarray,
    rows: np.ndarray,
    actions: np.ndarray,
    rewards: np.ndarray,
    reward_kind: int,
    is_single_hand: int,
    max_hands: int,
) -> int:
    for index, row in enumerate(rows):
        if _is_illegal(games[row], status[row], actions[index]):
            return index
    options = (reward_kind, is_single_hand, max_hands)
    for index, row in enumerate(rows):
        status[row] = _step_game(games[row], status[row], actions[index], rewards[row], *options)
    return ALL_LEGAL


@kernel
def mark_illegal_actions(
    games: Games, status: Int8Vector, actions: Int64Vector, is_illegal: Int8Vector
) -> None:
    for row in prange(len(games)):
        is_illegal[row] = _is_illegal(games[row], status[row], actions[row])


@kernel
def apply_actions(
    games: Games,
    status: Int8Vector,
    actions: Int64Vector,
    rewards: FloatMatrix,
    reward_kind: int,
    is_single_hand: int,
    max_hands: int,
) -> None:
    """`Episodes.step` for all games, and actions that are known to be legal."""
    for row in prange(len(games)):
        game, action = games[row], actions[row]
        status[row] = _step_game(
            game, status[row], action, rewards[row], reward_kind, is_single_hand, max_hands
        )
