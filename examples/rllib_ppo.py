"""Train one seat with RLlib's PPO, then evaluate it as an agent.

pip install "ray[rllib]"
python examples/rllib_ppo.py [STEPS]

The env runner and the learner both run in this process, so no Ray cluster starts.
"""

import sys

import torch
from gymnasium.wrappers import TransformReward
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core import Columns
from ray.rllib.core.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner
from torch import nn

from spades_agents.evaluation import ObservationAgent, play_match
from spades_agents.single_seat import single_seat_env


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    def setup(self):
        input_size = self.observation_space["observation"].shape[0]
        self.actor, self.critic = (
            nn.Sequential(nn.Linear(input_size, 64), nn.Tanh(), nn.Linear(64, output_size))
            for output_size in (self.action_space.n, 1)
        )

    def compute_logits(self, observations, masks):
        return self.actor(observations.float()).masked_fill(masks == 0, -1e9)

    def _forward(self, batch, **kwargs):
        observation = batch[Columns.OBS]
        logits = self.compute_logits(observation["observation"], observation["action_mask"])
        return {Columns.ACTION_DIST_INPUTS: logits}

    def compute_values(self, batch, embeddings=None):
        return self.critic(batch[Columns.OBS]["observation"].float()).squeeze(-1)


def make_env(_config):
    return TransformReward(single_seat_env("easy", episode="hand"), lambda points: points / 100)


step_count = int(sys.argv[1]) if len(sys.argv) > 1 else 20_000
config = (
    PPOConfig()
    .environment(make_env, disable_env_checking=True)  # The check ignores the action mask.
    .rl_module(rl_module_spec=RLModuleSpec(module_class=MaskedModule))
    .env_runners(num_env_runners=0, num_envs_per_env_runner=10)
    .training(lr=1e-3, gamma=1.0)
    .debugging(seed=0)
)
runner = SingleAgentEnvRunner(config=config)
learner = config.build_learner(spaces=runner.get_spaces())
for _ in range(0, step_count, 1000):
    learner.update(episodes=runner.sample(num_timesteps=1000), num_epochs=4, minibatch_size=250)
    runner.module.set_state(learner.module["default_policy"].get_state())


@torch.no_grad()
def select_actions(observations, masks):
    logits = runner.module.compute_logits(torch.as_tensor(observations), torch.as_tensor(masks))
    return logits.argmax(1)


for opponent in ("random", "easy"):
    result = play_match(ObservationAgent(select_actions), opponent, games=200)
    print(f"won {result.win_rate:.0%} of {result.games} games against {opponent}")
