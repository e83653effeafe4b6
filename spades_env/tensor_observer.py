"""Observations of games that are held in a torch tensor."""

import torch
from torch import Tensor

from spades_env.engine.state import Seat
from spades_env.jit.launch import from_records, launch_kernel
from spades_env.observation import Layout, write_observations


class TensorObserver:
    """Encodes games on `device` whose rules match `layout`. That is not checked."""

    def __init__(self, layout: Layout, device: torch.device) -> None:
        self._layout, self._offsets = layout, from_records(layout.offsets, device)

    def observe(self, games: Tensor, rows: Tensor, seat: Seat) -> tuple[Tensor, Tensor]:
        """Return the int8 observations and action masks of `games[rows]`, as `seat` sees them.

        `NO_SEAT` stands for the seat on turn in each game.
        """
        observations = rows.new_zeros(len(rows), self._layout.size, dtype=torch.int8)
        masks = observations.new_zeros(len(rows), self._layout.action_count)
        launch_kernel(write_observations, rows, games, seat, self._offsets, observations, masks)
        return observations, masks
