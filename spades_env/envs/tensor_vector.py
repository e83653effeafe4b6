"""The vector environment on a torch device: the games stay there, and so do inputs and outputs."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from spades_env.engine.prng import draw_seed
from spades_env.engine.state import GAME_STATE, NO_SEAT
from spades_env.envs.episodes import (
    RUNNING,
    TERMINATED,
    TRUNCATED,
    apply_actions,
    mark_illegal_actions,
)
from spades_env.envs.global_state import write_hidden_states
from spades_env.envs.random_policy import write_random_game_actions
from spades_env.envs.vector import SpadesVectorEnv
from spades_env.errors import IllegalActionError, SpadesError
from spades_env.jit.launch import from_records, launch_kernel, require_cuda, to_records, view_field
from spades_env.tensor_observer import TensorObserver


class TensorVectorEnv(SpadesVectorEnv):
    """`SpadesVectorEnv` with a tensor on `device` for each array. Equal seeds give equal games."""

    def __init__(self, num_envs: int, device: str | torch.device, **settings: Any) -> None:
        self.device = _parse_device(device)
        super().__init__(num_envs, **settings)
        self._observer = TensorObserver(self.layout, self.device)
        self._device_rows = torch.arange(self.num_envs, device=self.device)
        self._games = self._create_zeros(torch.uint8, GAME_STATE.itemsize)
        self._status = self._create_zeros(torch.int8)

    @property
    def games(self) -> np.ndarray:
        """A copy of the `GAME_STATE` records on the host, shape (num_envs,)."""
        return to_records(self._get_games().to("cpu", copy=True), GAME_STATE)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Any]:
        games, status, actions = self._get_games(), self._status, self._parse_actions(actions)
        is_illegal = self._create_zeros(torch.int8)
        launch_kernel(mark_illegal_actions, games, status, actions, is_illegal)
        if is_illegal.any():
            row = int(is_illegal.argmax())
            raise self._create_action_error(self.games, row, int(actions[row]))
        rewards = self._create_zeros(torch.float32, self.rules.players)
        launch_kernel(apply_actions, games, status, actions, rewards, *self._episodes.step_options)
        infos = self._build_infos()
        return self.observe(), rewards, status == TERMINATED, status == TRUNCATED, infos

    def observe(self, seat: Any = None) -> Any:
        games = self._get_games()
        if seat is None:
            observations, masks = self._observer.observe(games, self._device_rows, NO_SEAT)
        else:
            seats = self._parse_seats(seat)
            observations = self._create_zeros(torch.int8, self.layout.size)
            masks = self._create_zeros(torch.int8, self.layout.action_count)
            for observer in np.unique(seats).tolist():
                rows = self._to_device(np.flatnonzero(seats == observer))
                observations[rows], masks[rows] = self._observer.observe(games, rows, observer)
        return {"observation": observations, "action_mask": masks}

    def state(self, seat: Any = 0) -> Any:
        games, seats = self._get_games(), self._to_device(self._parse_seats(seat))
        hidden = self._create_zeros(torch.int8, self.layout.state_size - self.layout.size)
        launch_kernel(write_hidden_states, games, seats, self.layout.card_count, hidden)
        return torch.cat([self.observe(seat)["observation"], hidden], 1)

    def random_actions(self) -> Any:
        actions = self._create_zeros(torch.int64)
        launch_kernel(
            write_random_game_actions, self._get_games(), draw_seed(self.np_random), actions
        )
        return actions

    def _start_episodes(self, rows: np.ndarray, seeds: np.ndarray, options: dict[str, Any]) -> None:
        games = self._episodes.create_games(rows, seeds[0], options)
        self._games[self._to_device(rows)] = from_records(games, self.device)
        self._status[self._to_device(rows)] = RUNNING

    def _get_acting_seats(self) -> Tensor:
        return view_field(self._games, GAME_STATE, "table.turn").contiguous()

    def _build_infos(self) -> Any:
        return {"seat": self._get_acting_seats().long()}

    @staticmethod
    def _to_numpy(values: Any) -> np.ndarray:
        return np.asarray(values.cpu() if isinstance(values, Tensor) else values)

    def _to_device(self, values: Any) -> Tensor:
        return torch.as_tensor(values, device=self.device)

    def _get_games(self) -> Tensor:
        self._require_reset()
        return self._games

    def _parse_actions(self, actions: Any, count: int | None = None) -> Tensor:
        if not isinstance(actions, Tensor):
            actions = torch.from_numpy(super()._parse_actions(actions))
        is_integer = not (actions.is_floating_point() or actions.is_complex())
        if actions.shape != (self.num_envs,) or not is_integer or actions.dtype == torch.bool:
            raise IllegalActionError(
                f"expected {self.num_envs} integer actions, "
                f"not {actions.dtype} {tuple(actions.shape)}"
            )
        return actions.to(self.device, torch.int64).contiguous()

    def _create_zeros(self, dtype: torch.dtype, *row_shape: int) -> Tensor:
        return torch.zeros(self.num_envs, *row_shape, dtype=dtype, device=self.device)


def _parse_device(name: Any) -> torch.device:
    try:
        device = torch.device(name.lower() if isinstance(name, str) else name)
    except RuntimeError, TypeError:
        device = None
    if device is None or device.type not in ("cpu", "cuda"):
        raise SpadesError(f'device must be "cpu", "cuda" or "cuda:N", not {name!r:.40}')
    if device.type == "cpu":
        return torch.device("cpu")
    require_cuda()
    index = torch.cuda.current_device() if device.index is None else device.index
    if index >= torch.cuda.device_count():
        raise SpadesError(f"device is {device}, but torch finds {torch.cuda.device_count()} GPUs")
    return torch.device("cuda", index)
