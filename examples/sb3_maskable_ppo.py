"""Train one seat with Stable-Baselines3's MaskablePPO, then evaluate it as an agent.

pip install sb3-contrib
python examples/sb3_maskable_ppo.py [STEPS]
"""

import sys

import gymnasium
from gymnasium.wrappers.vector import TransformReward
from sb3_contrib import MaskablePPO

from spades_agents.evaluation import ObservationAgent, play_match
from spades_agents.sb3 import SB3VecEnv

step_count = int(sys.argv[1]) if len(sys.argv) > 1 else 20_000
name = "spades_agents.single_seat:SpadesWithAgents-v0"
envs = gymnasium.make_vec(name, 64, opponent="easy", episode="hand")
envs = SB3VecEnv(TransformReward(envs, lambda points: points / 100))
model = MaskablePPO("MultiInputPolicy", envs, n_steps=14, batch_size=224, gamma=1.0, seed=0)
model.learn(step_count)


def select_actions(observations, masks):
    batch = {"observation": observations, "action_mask": masks}
    return model.predict(batch, action_masks=masks, deterministic=True)[0]


for opponent in ("random", "easy"):
    result = play_match(ObservationAgent(select_actions), opponent, games=200)
    print(f"won {result.win_rate:.0%} of {result.games} games against {opponent}")
