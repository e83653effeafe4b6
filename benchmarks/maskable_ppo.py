"""SB3's MaskablePPO in one seat among `normal` bots, without tuning.

`python -m benchmarks.maskable_ppo DIRECTORY SECONDS INTERVAL` trains for SECONDS, and saves
`DIRECTORY/HANDS_SECONDS.zip` every INTERVAL seconds.
"""

import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium.wrappers import TransformObservation, TransformReward
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import Logger

from spades_agents.adapters import ObservationAgent
from spades_agents.single_seat import single_seat_env

_ENV_COUNT = 16
_ROLLOUT_STEPS = 128


def _create_env() -> gymnasium.Env:
    env = single_seat_env("builtin:normal", episode="hand")
    observation_space = env.layout.build_box_space()
    flat_env = TransformObservation(
        env, lambda observation: observation["observation"], observation_space
    )
    return TransformReward(flat_env, lambda points: float(points) / 100)


def train_model(output_directory: Path, budget_seconds: float, save_interval: float) -> None:
    envs = make_vec_env(_create_env, _ENV_COUNT, seed=0)
    model = MaskablePPO(
        "MlpPolicy",
        envs,
        n_steps=_ROLLOUT_STEPS,
        batch_size=512,
        n_epochs=4,
        ent_coef=0.01,
        gamma=1.0,
        policy_kwargs={"net_arch": [256, 256]},
        seed=0,
        device="cpu",
    )
    model.set_logger(Logger(None, []))  # The default creates a directory per `learn` call.
    elapsed_seconds = last_save_seconds = 0.0
    while elapsed_seconds < budget_seconds:
        start = time.perf_counter()
        model.learn(_ENV_COUNT * _ROLLOUT_STEPS, reset_num_timesteps=False)
        elapsed_seconds += time.perf_counter() - start
        if elapsed_seconds >= min(last_save_seconds + save_interval, budget_seconds):
            hand_count = sum(map(len, envs.env_method("get_episode_lengths")))
            model.save(output_directory / f"{hand_count:012}_{elapsed_seconds:.2f}.zip")
            last_save_seconds = elapsed_seconds


def load_agent(path: Path) -> ObservationAgent:
    model = MaskablePPO.load(path)

    def select_actions(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return model.predict(observations, action_masks=masks, deterministic=True)[0]

    return ObservationAgent(select_actions)


if __name__ == "__main__":
    train_model(Path(sys.argv[1]), *map(float, sys.argv[2:]))
