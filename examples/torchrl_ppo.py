"""Train one seat with TorchRL's PPO, then evaluate it as an agent.

pip install torchrl
python examples/torchrl_ppo.py [STEPS]
"""

import sys

import torch
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import Compose, DTypeCastTransform, GymWrapper, RewardScaling, TransformedEnv
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from spades_agents.evaluation import ObservationAgent, play_match
from spades_agents.single_seat import single_seat_env

step_count = int(sys.argv[1]) if len(sys.argv) > 1 else 20_000
gym_env = single_seat_env("easy", episode="hand")
env = TransformedEnv(
    GymWrapper(gym_env, categorical_action_encoding=True),
    Compose(
        DTypeCastTransform(torch.int8, torch.float32, in_keys=["observation"], in_keys_inv=[]),
        DTypeCastTransform(torch.int8, torch.bool, in_keys=["action_mask"], in_keys_inv=[]),
        RewardScaling(loc=0, scale=0.01),
    ),
)
env.set_seed(0)
torch.manual_seed(0)

input_size, action_count = gym_env.layout.size, gym_env.layout.action_count
network = MLP(input_size, action_count, num_cells=[64, 64])
actor = ProbabilisticActor(
    TensorDictModule(network, ["observation"], ["logits"]),
    in_keys={"logits": "logits", "mask": "action_mask"},
    distribution_class=MaskedCategorical,
    return_log_prob=True,
)
critic = ValueOperator(MLP(input_size, 1, num_cells=[64, 64]))
advantage = GAE(gamma=1.0, lmbda=0.95, value_network=critic, average_gae=True)
ppo_loss = ClipPPOLoss(actor, critic)
optimizer = torch.optim.Adam(ppo_loss.parameters(), lr=1e-3)

collector = Collector(
    env, actor, frames_per_batch=1000, total_frames=step_count, auto_register_policy_transforms=True
)
for batch in collector:
    with torch.no_grad():
        advantage(batch)
    for _ in range(4):
        for indices in torch.randperm(len(batch)).split(250):
            losses = ppo_loss(batch[indices])
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            optimizer.step()


@torch.no_grad()
def select_actions(observations, masks):
    batch = TensorDict(observation=observations.astype("float32"), action_mask=masks.astype(bool))
    return actor.get_dist(batch).mode.numpy()


for opponent in ("random", "easy"):
    result = play_match(ObservationAgent(select_actions), opponent, games=200)
    print(f"won {result.win_rate:.0%} of {result.games} games against {opponent}")
