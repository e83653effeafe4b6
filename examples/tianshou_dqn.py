"""Train one seat with Tianshou's DQN, then evaluate it as an agent.

pip install tianshou
python examples/tianshou_dqn.py [STEPS]
"""

import sys

import numpy as np
import torch
from gymnasium.spaces import Dict
from gymnasium.wrappers import TransformObservation, TransformReward
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

from spades_agents.evaluation import ObservationAgent, play_match
from spades_agents.single_seat import single_seat_env


def rename_keys(observation):
    """Tianshou looks for the keys "obs" and "mask"."""
    return {"obs": observation["observation"], "mask": observation["action_mask"]}


def make_env():
    env = TransformReward(single_seat_env("easy", episode="hand"), lambda points: points / 100)
    return TransformObservation(env, rename_keys, Dict(rename_keys(env.observation_space)))


step_count = int(sys.argv[1]) if len(sys.argv) > 1 else 20_000
envs = DummyVectorEnv([make_env] * 10)
envs.seed(0)
np.random.seed(0)
torch.manual_seed(0)

observation_space, action_space = envs.observation_space[0]["observation"], envs.action_space[0]
network = Net(
    state_shape=observation_space.shape, action_shape=action_space.n, hidden_sizes=[64, 64]
)
greedy_policy = DiscreteQLearningPolicy(model=network, action_space=action_space, eps_training=0.2)
dqn = DQN(
    policy=greedy_policy,
    optim=AdamOptimizerFactory(lr=1e-3),
    gamma=1.0,
    n_step_return_horizon=14,  # One bid and 13 cards: a whole episode.
    target_update_freq=100,
)
collector = Collector(dqn, envs, VectorReplayBuffer(20_000, len(envs)), exploration_noise=True)
dqn.run_training(
    OffPolicyTrainerParams(
        training_collector=collector,
        max_epochs=1,
        epoch_num_steps=step_count,
        collection_step_num_env_steps=200,
        update_step_num_gradient_steps_per_sample=0.1,
        show_progress=False,
    )
)


def select_actions(observations, masks):
    return greedy_policy(Batch(obs={"obs": observations, "mask": masks}, info={})).act


for opponent in ("random", "easy"):
    result = play_match(ObservationAgent(select_actions), opponent, games=200)
    print(f"won {result.win_rate:.0%} of {result.games} games against {opponent}")
