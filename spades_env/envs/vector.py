"""The vector environment: one step advances every game by one action of its seat on turn."""

from typing import Any

import numpy as np

from spades_env.envs.base_vector import Arrays, BaseVectorEnv, Seed
from spades_env.envs.episodes import TERMINATED, TRUNCATED
from spades_env.envs.wrapper_check import validate_calling_wrappers


class SpadesVectorEnv(BaseVectorEnv):
    """A batch of games in which the caller plays every seat. `vector_env` lists the arguments."""

    def reset(
        self, *, seed: Seed = None, options: dict[str, Any] | None = None
    ) -> tuple[Arrays, Arrays]:
        validate_calling_wrappers(self)
        return super().reset(seed=seed, options=options)

    def step(self, actions: Any) -> tuple[Arrays, np.ndarray, np.ndarray, np.ndarray, Arrays]:
        """Apply one action, of the seat on turn, in each game.

        Args:
            actions: Integers, shape (num_envs,).

        Returns:
            observations: "observation" (num_envs, layout.size) and "action_mask"
                (num_envs, layout.action_count), for the seats that act next.
            rewards: Shape (num_envs, players).
            terminated, truncated: Shape (num_envs,).
            infos: "seat", shape (num_envs,): the seats that act next.

        Raises:
            IllegalActionError: If `actions` is malformed or one is illegal. No game changes.
        """
        self._require_reset()
        rewards = np.zeros((self.num_envs, self.rules.players), np.float32)
        self._apply_actions(self._rows, self._parse_actions(actions), rewards)
        status, infos = self._episodes.status, self._build_infos()
        return self.observe(), rewards, status == TERMINATED, status == TRUNCATED, infos

    def state(self, seat: Any = 0) -> np.ndarray:
        """Return each game's global state: `observe(seat)`, followed by all hidden cards.

        Args:
            seat: A seat, one for each game, or None for the seats that act next.
        """
        return super().state(seat)

    def _build_infos(self) -> Arrays:
        return {"seat": self._episodes.games["table"]["turn"].astype(int)}
