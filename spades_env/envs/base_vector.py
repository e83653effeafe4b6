"""The base of the vector environments: seeding, resets, and what each seat observes."""

from collections.abc import Sequence
from typing import Any, TypeGuard

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from spades_env.engine.prng import draw_seed, draw_seeds, resolve_generator
from spades_env.envs.episodes import ALL_LEGAL, Episodes, EpisodeSettings, describe_rejection
from spades_env.envs.global_state import encode_global_states
from spades_env.envs.random_policy import write_random_game_actions
from spades_env.errors import IllegalActionError, SpadesError
from spades_env.knowledge import knowledge_of
from spades_env.rules import SCORING_SETTINGS, STANDARD_SETTINGS
from spades_env.view import View, build_views

MAX_GAMES = 1 << 20
type Arrays = dict[str, np.ndarray]
type Seed = int | Sequence[int | None] | np.ndarray | None


def _is_list(value: Any) -> TypeGuard[Sequence[Any]]:
    return isinstance(value, list | tuple | range) or np.ndim(value) > 0


def parse_settings_per_game(game_count: int, settings: dict[str, Any]) -> list[EpisodeSettings]:
    """Return each game's settings. Equal settings are parsed once and shared."""
    if not isinstance(game_count, int | np.integer) or not 1 <= game_count <= MAX_GAMES:
        raise SpadesError(f"num_envs must be from 1 to {MAX_GAMES:,}, not {game_count!r}")
    per_game_values = {
        name: np.asarray(settings[name], object).tolist()
        for name in (*STANDARD_SETTINGS, *SCORING_SETTINGS)
        if isinstance(settings.get(name), list | tuple | np.ndarray)
    }
    for name, values in per_game_values.items():
        if np.shape(values) != (game_count,):
            raise SpadesError(f"{name}: expected one value, or one for each of {game_count} games")
    combinations = list(zip(*per_game_values.values(), strict=True)) or [()] * game_count
    keys = list(map(repr, combinations))  # A repr is hashable, and distinguishes True from 1.
    parsed = {
        key: EpisodeSettings.parse(settings | dict(zip(per_game_values, combination, strict=True)))
        for key, combination in dict(zip(keys, combinations, strict=True)).items()
    }
    return [parsed[key] for key in keys]


class BaseVectorEnv(VectorEnv):
    """A batch of games with NumPy inputs and outputs. `vector_env` documents the arguments.

    A finished game ignores its next action and restarts (Gymnasium's `NEXT_STEP` autoreset).
    """

    _SEEDS_PER_GAME = 1

    def __init__(self, num_envs: int, **settings: Any) -> None:
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}
        self._episodes = Episodes(parse_settings_per_game(num_envs, settings))
        self.num_envs = int(num_envs)
        self._rows, self._has_reset = np.arange(self.num_envs), False
        self.rules, self.layout = self._episodes.rules, self._episodes.layout
        self.single_observation_space = self.layout.build_dict_space()
        self.single_action_space = spaces.Discrete(self.rules.action_count)
        self.single_state_space = self.layout.build_state_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    @property
    def games(self) -> np.ndarray:
        """The `GAME_STATE` records, including hidden cards, shape (num_envs,)."""
        self._require_reset()
        return self._episodes.games

    def reset(
        self, *, seed: Seed = None, options: dict[str, Any] | None = None
    ) -> tuple[Arrays, Arrays]:
        """Start games, and return the observations and infos of all games as `step` does.

        Args:
            seed: An integer for the whole batch, or a list with an integer or None for each game.
            options: As for `spades_env.env`. With "reset_mask", booleans of shape (num_envs,),
                only those games start anew.

        Raises:
            SpadesError: If an argument is invalid. Nothing changes.
        """
        options = dict(options or {})  # Gymnasium's wrappers read the mask after this call.
        rows = self._parse_reset_mask(options.pop("reset_mask", None))
        rng, seeds = self._draw_game_seeds(seed)
        self._start_episodes(rows, seeds[:, rows], options)
        self._np_random, self._has_reset = rng, True
        if _is_list(seed) and any(item is not None for item in seed):
            self._np_random_seed = tuple(seed)  # type: ignore[assignment]  # As in SyncVectorEnv.
        elif isinstance(seed, int | np.integer):
            self._np_random_seed = int(seed)
        return self.observe(), self._build_infos()

    def observe(self, seat: Any = None) -> Arrays:
        """Return the "observation" and "action_mask" of one seat in each game.

        Args:
            seat: A seat, or one for each game. By default, the seats that act next.
        """
        observations, masks = self.layout.observe(self.games, self._parse_seats(seat))
        return {"observation": observations, "action_mask": masks}

    def state(self, seat: Any = None) -> np.ndarray:
        """Return each game's global state: `observe(seat)`, followed by all hidden cards."""
        return encode_global_states(self.games, self._parse_seats(seat), self.layout)

    def views(self) -> list[View]:
        """Return the view of the seat on turn in each game."""
        return build_views(knowledge_of(self.games))

    def random_actions(self) -> np.ndarray:
        """Return a uniformly random legal action for each game."""
        actions = np.zeros(self.num_envs, np.int64)
        write_random_game_actions(self.games, draw_seed(self.np_random), actions)
        return actions

    def _parse_reset_mask(self, reset_mask: Any) -> np.ndarray:
        if reset_mask is None:
            return self._rows
        reset_mask = self._to_numpy(reset_mask)
        if reset_mask.shape != (self.num_envs,) or reset_mask.dtype != bool:
            raise SpadesError(
                f"reset_mask: expected {self.num_envs} booleans, "
                f"not {reset_mask.dtype} {reset_mask.shape}"
            )
        if not (self._has_reset or reset_mask.all()):
            raise SpadesError("reset_mask: call reset() for all games first")
        return np.flatnonzero(reset_mask)

    def _draw_game_seeds(self, seed: Any) -> tuple[np.random.Generator, np.ndarray]:
        """Return the next `np_random`, and seeds of shape (_SEEDS_PER_GAME, num_envs)."""
        shape = (self._SEEDS_PER_GAME, self.num_envs)
        if not _is_list(seed):
            rng = resolve_generator(seed, self.np_random)
            return rng, draw_seeds(rng, shape[0] * shape[1]).reshape(shape)
        if len(seed) != self.num_envs:
            raise SpadesError(f"seed: expected one, or {self.num_envs} in a list, not {len(seed)}")
        rngs = [resolve_generator(item, self.np_random) for item in seed]
        return rngs[0], np.array([draw_seeds(rng, shape[0]) for rng in rngs]).T

    def _start_episodes(self, rows: np.ndarray, seeds: np.ndarray, options: dict[str, Any]) -> None:
        self._episodes.reset(rows, seeds[0], options)

    def _get_acting_seats(self) -> Any:
        return self.games["table"]["turn"].copy()

    def _build_infos(self) -> Arrays:
        return {}

    def _parse_seats(self, seat: Any) -> Any:
        if seat is None:
            return self._get_acting_seats()
        seats, seat_count = self._to_numpy(seat), self.rules.players
        if seats.shape not in ((), (self.num_envs,)) or seats.dtype.kind not in "iu":
            raise SpadesError(
                f"seat: expected one integer or {self.num_envs}, not {seats.dtype} {seats.shape}"
            )
        for invalid_seat in seats[(seats < 0) | (seats >= seat_count)][:1]:
            raise SpadesError(f"there is no seat {invalid_seat} with players={seat_count}")
        return np.full(self.num_envs, seats, np.int8)

    def _parse_actions(self, actions: Any, count: int | None = None) -> Any:
        actions, count = np.asarray(actions), count or self.num_envs
        if actions.shape != (count,) or actions.dtype.kind not in "iu":
            raise IllegalActionError(
                f"expected {count} integer actions, not {actions.dtype} {actions.shape}"
            )
        return actions.astype(np.int64)

    def _apply_actions(self, rows: np.ndarray, actions: np.ndarray, rewards: np.ndarray) -> None:
        if (index := self._episodes.step(rows, actions, rewards)) != ALL_LEGAL:
            raise self._create_action_error(self._episodes.games, rows[index], int(actions[index]))

    @staticmethod
    def _to_numpy(values: Any) -> np.ndarray:
        return np.asarray(values)

    def _require_reset(self) -> None:
        if not self._has_reset:
            raise SpadesError("call reset() first")

    @staticmethod
    def _create_action_error(games: np.ndarray, row: int, action: int) -> IllegalActionError:
        return IllegalActionError(f"game {row}: {describe_rejection(games[row], action)}")
