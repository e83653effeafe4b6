"""Adapts the single-seat vector environment to Stable-Baselines3, which only this module needs."""

from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from spades_env.envs.single_seat_vector import SingleSeatVectorEnv
from spades_env.envs.wrapper_check import SINGLE_SEAT_HINT
from spades_env.errors import SpadesError


class SB3VecEnv(VecEnv):
    """A single-seat vector environment as an SB3 `VecEnv`, with masks for MaskablePPO.

    As SB3 expects, a game restarts in the step that ends it. The games are one object, so they
    share each attribute, and all take the same reset options.

    Args:
        envs: From `gymnasium.make_vec`. Its wrappers must support `reset_mask`, so normalise with
            SB3's `VecNormalize`.

    Raises:
        SpadesError: If `envs` is another kind of environment.
    """

    def __init__(self, envs: VectorEnv) -> None:
        if not isinstance(base_envs := getattr(envs, "unwrapped", envs), SingleSeatVectorEnv):
            raise SpadesError(
                f"SB3VecEnv cannot wrap {type(base_envs).__name__}. {SINGLE_SEAT_HINT}"
            )
        self.envs, self._base_envs = envs, base_envs
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> Any:
        if any(options != self._options[0] for options in self._options[1:]):
            raise SpadesError("set_options: all games take the same options")
        seeds: Any = self._seeds
        observations, _ = self.envs.reset(seed=seeds, options=self._options[0])
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, batch_infos = self.envs.step(self._actions)
        infos = [{"TimeLimit.truncated": is_truncated} for is_truncated in truncated.tolist()]
        dones = terminated | truncated
        for row in np.flatnonzero(dones):
            infos[row]["terminal_observation"] = _select_row(observations, row)
            for key, values in batch_infos.items():
                if f"_{key}" in batch_infos and batch_infos[f"_{key}"][row]:
                    infos[row][key] = _select_row(values, row)
        if dones.any():
            observations, _ = self.envs.reset(options={"reset_mask": dones})
        return observations, rewards, dones, infos

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> list[Any]:
        return list(self._base_envs.render())

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        value = getattr(self._base_envs, attr_name)
        return [value for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if len(set(self._get_indices(indices))) != self.num_envs:
            raise SpadesError(f"set_attr: all games share {attr_name}, so omit indices")
        setattr(self._base_envs, attr_name, value)

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        """Call a method that returns a row for each game, such as `action_masks` or `state`."""
        results = getattr(self._base_envs, method_name)(*arguments, **keywords)
        return [_select_row(results, row) for row in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


def _select_row(batch: Any, row: int | np.integer) -> Any:
    if isinstance(batch, dict):
        return {key: _select_row(values, row) for key, values in batch.items()}
    return batch[row]
