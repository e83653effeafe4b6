"""Datasets: game records, replayed into one row for each decision."""

import os
import zipfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from spades_agents.arena.game_loop import HAND_RECORD
from spades_agents.arena.outputs import open_output
from spades_agents.arena.records import RecordedGame, read_games
from spades_env.engine.actions import NO_ACTION
from spades_env.engine.legality import find_forced_action
from spades_env.engine.state import INFORMATION_STATE, MAX_SEATS
from spades_env.envs.episodes import REWARDS, apply_actions
from spades_env.errors import SpadesError
from spades_env.jit.decorators import jit
from spades_env.knowledge import write_info_state
from spades_env.observation import Layout
from spades_env.rules import Rules
from spades_env.validation import suggest_name

type RecordPaths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_ROW = np.dtype([("hand", "i8"), ("action", "i8"), ("reward", "f4")], align=True)
_SHAPE_SETTINGS = ("players", "hand_size", "jokers", "blind_nil_pass")  # Those that size a Layout.
_OMITTED = -1  # The player index of a seat whose decisions are not kept.


@dataclass(frozen=True, eq=False)
class Decisions:
    """Recorded decisions in the order of play. Each array has shape (decision_count,)."""

    info_states: np.ndarray
    """What the acting seat knew, with the game's rules: the input of `Agent.act`."""
    actions: np.ndarray
    seats: np.ndarray
    rewards: np.ndarray
    """The hand's reward on each seat's last decision of the hand, and otherwise 0."""
    hand_returns: np.ndarray
    """The hand's reward on all the seat's decisions of the hand."""
    game_indices: np.ndarray
    """From 0, through all files. Games that were not selected count too."""
    hand_indices: np.ndarray
    """From 0 in each game."""
    player_indices: np.ndarray
    """Who decided: an index into `player_names`."""
    player_names: list[str]
    rules: dict[int, Rules]
    """The rules of each selected game, by game index."""

    def __len__(self) -> int:
        return len(self.actions)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays of `spades dataset`, with the environments' observations and masks.

        Raises:
            SpadesError: If the games' observations differ in shape.
        """
        observations, masks = self._choose_layout().encode(self.info_states)
        return {
            "observation": observations,
            "action_mask": masks,
            "action": self.actions,
            "seat": self.seats,
            "reward": self.rewards,
            "hand_return": self.hand_returns,
            "game_index": self.game_indices,
            "hand_index": self.hand_indices,
            "player_index": self.player_indices,
            "player_names": np.array(self.player_names, str),
        }

    def _choose_layout(self) -> Layout:
        first_index, first_rules = next(iter(self.rules.items()))
        for index, rules in self.rules.items():
            for name in _SHAPE_SETTINGS:
                expected, actual = (str(getattr(r, name)).lower() for r in (first_rules, rules))
                if actual != expected:
                    raise SpadesError(
                        f"game {first_index + 1} has {name}={expected} and game {index + 1} has "
                        f"{name}={actual}, so their observations differ in shape: select one "
                        f"kind, as with --only {name}={expected}"
                    )
        return Layout(next((r for r in self.rules.values() if r.has_custom_scoring), first_rules))


def read_decisions(
    paths: RecordPaths,
    *,
    players: Collection[str] | None = None,
    only: Mapping[str, Any] | None = None,
    include_forced: bool = True,
    reward: str = "margin",
) -> Decisions:
    """Replay game records, and return their decisions. The games may differ in their rules.

    Args:
        paths: One record file, or several.
        players: Keep only the decisions of the seats with these names. By default, all.
        only: Keep only the games whose rules have these settings, such as `{"players": 4}`.
        include_forced: Whether to keep the decisions that have a single legal action.
        reward: "margin", "points" or "win", as in the environments.

    Raises:
        SpadesError: If a line is invalid, one of `players` is in no selected game, or no game is
            selected.
        OSError: If a file cannot be read.
    """
    if reward not in REWARDS:
        raise SpadesError(f"unknown reward {reward!r}; {suggest_name(reward, REWARDS)}")
    games = dict(_select_games(paths, only or {}))
    player_names = _select_players(games.values(), players)
    index_by_name = {name: index for index, name in enumerate(player_names)}
    seating = np.full((len(games), MAX_SEATS), _OMITTED)
    for row, game in enumerate(games.values()):
        seating[row, : len(game.players)] = [index_by_name.get(n, _OMITTED) for n in game.players]
    hand_counts = [len(game.hands) for game in games.values()]
    seating = seating.repeat(hand_counts, axis=0)
    hands = np.concatenate([game.hands for game in games.values()], dtype=HAND_RECORD)

    capacity = hands["length"].sum()  # The pages of unused rows are never allocated.
    info_states, rows = np.zeros(capacity, INFORMATION_STATE), np.zeros(capacity, _ROW)
    hand_rewards = np.zeros(seating.shape, np.float32)
    options = (bool(include_forced), REWARDS.index(reward))
    row_count = _write_decisions(
        hands["dealt"].copy(), hands, seating, *options, info_states, rows, hand_rewards
    )
    info_states, rows = info_states[:row_count], rows[:row_count]
    hand_rows, seats = rows["hand"], info_states["seat"].astype(np.int64)
    return Decisions(
        info_states=info_states,
        actions=rows["action"].copy(),
        seats=seats,
        rewards=rows["reward"].copy(),
        hand_returns=hand_rewards[hand_rows, seats],
        game_indices=np.repeat(list(games), hand_counts)[hand_rows],
        hand_indices=hands["dealt"]["hands_played"].astype(np.int64)[hand_rows],
        player_indices=seating[hand_rows, seats],
        player_names=player_names,
        rules={index: game.rules for index, game in games.items()},
    )


def open_dataset(path: str | Path) -> AbstractContextManager[BinaryIO]:
    """Open `path` for writing with `open_output`, so that it replaces only a dataset."""
    return open_output(path, "a dataset", _is_dataset)


def write_arrays(file: BinaryIO, arrays: Mapping[str, np.ndarray]) -> None:
    """`numpy.savez_compressed` at the fastest compression level, which NumPy does not offer."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def _is_dataset(file: BinaryIO) -> bool:
    try:
        with zipfile.ZipFile(file) as archive:
            return {"observation.npy", "game_index.npy"} <= set(archive.namelist())
    except zipfile.BadZipFile:
        return False


def _select_games(
    paths: RecordPaths, settings: Mapping[str, Any]
) -> Iterator[tuple[int, RecordedGame]]:
    """Yield the games that have `settings`, each with its index among all the games."""
    for name in settings.keys() - Rules.model_fields.keys():
        raise SpadesError(f"unknown setting {name!r}; {suggest_name(name, Rules.model_fields)}")
    files = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    is_empty = True
    for index, game in enumerate(game for file in files for game in read_games(file)):
        if all(getattr(game.rules, name) == value for name, value in settings.items()):
            is_empty = False
            yield index, game
    if is_empty:
        condition = ", ".join(f"{name}={value!r}" for name, value in settings.items())
        raise SpadesError(
            f"there is no game{condition and f' with {condition}'} in "
            f"{', '.join(map(str, files)) or 'an empty list of records'}"
        )


def _select_players(games: Iterable[RecordedGame], players: Collection[str] | None) -> list[str]:
    names = dict.fromkeys(name for game in games for name in game.players)
    if players is None:
        return list(names)
    selected = list(dict.fromkeys([players] if isinstance(players, str) else players))
    for name in selected:
        if name not in names:
            hint = suggest_name(name, names)[:200]
            raise SpadesError(f"no selected game has a player named {name!r}; {hint}")
    return selected


@jit
def _write_decisions(
    games: np.ndarray,
    hands: np.ndarray,
    seating: np.ndarray,
    include_forced: bool,
    reward_kind: int,
    info_states: np.ndarray,
    rows: np.ndarray,
    hand_rewards: np.ndarray,
) -> int:
    """Step `games` through `hands` as the environments do. Return the number of rows written."""
    row_count, actions = 0, np.zeros(1, np.int64)
    for index in range(len(hands)):
        game, hand, table = games[index], hands[index], games[index].table
        batch, rewards = games[index : index + 1], hand_rewards[index : index + 1]
        status, last_rows = np.zeros(1, np.int8), np.full(MAX_SEATS, -1)
        for step in range(hand.length):
            seat, actions[0] = table.turn, hand.actions[step]
            if seating[index, seat] != _OMITTED and (
                include_forced or find_forced_action(table, game.hands[seat]) == NO_ACTION
            ):
                write_info_state(game, seat, info_states[row_count])
                rows[row_count].hand, rows[row_count].action = index, actions[0]
                last_rows[seat] = row_count
                row_count += 1
            apply_actions(batch, status, actions, rewards, reward_kind, 0, 0)
        for seat in range(MAX_SEATS):
            if last_rows[seat] >= 0:
                rows[last_rows[seat]].reward = rewards[0, seat]
    return row_count
