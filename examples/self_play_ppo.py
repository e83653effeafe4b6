"""Self-play PPO in all four seats. Usage: python examples/self_play_ppo.py [HANDS] [GAMES]"""

import sys

import torch
from torch import nn

import spades_env
from spades_agents.evaluation import ObservationAgent, play_match

hand_count = int(sys.argv[1]) if len(sys.argv) > 1 else 64_000
game_count = int(sys.argv[2]) if len(sys.argv) > 2 else 2000
envs = spades_env.vector_env(256, device="cpu", episode="hand")
torch.manual_seed(0)

SAME_SUIT = torch.block_diag(*torch.ones(4, 13, 13))
RELATIONS = torch.stack([SAME_SUIT.tril(-1), SAME_SUIT.triu(1)])  # Higher and lower in the suit.
BIDS = torch.tensor([*range(14), 99, 0])  # The last two make it look, and never bid Blind Nil.
bidder = nn.Linear(52, 1)
card_scorer = nn.Sequential(nn.Linear(21, 64), nn.ReLU(), nn.Linear(64, 1))
optimizer = torch.optim.Adam([*bidder.parameters(), *card_scorer.parameters()], lr=5e-3)


def compute_policy(observations, masks):
    """Score all cards with the same weights, and each bid by its distance from an estimate."""
    fields, masks = envs.layout.split(torch.as_tensor(observations).float()), torch.as_tensor(masks)
    hand, played, trick = fields["hand"], fields["played"], fields["trick"]
    card_sets = torch.stack([hand / 4, played.sum(1) / 4, trick, trick * played[:, 2]], 1)
    rows, cards = masks[:, :52].nonzero().T
    # For each legal card, count each set's higher and lower cards. Cards 39 to 51 are spades.
    counts = torch.einsum("bsi,ric->bcsr", card_sets, RELATIONS)[rows, cards].flatten(1)
    needed = fields["bids"][..., :14] @ torch.arange(14.0) - fields["tricks"]
    totals = torch.cat([needed / 2, card_sets.sum(2) / 3, card_sets[..., 39:].sum(2)], 1)
    features = torch.cat([counts, totals[rows], cards[:, None] >= 39], 1)
    logits = torch.zeros(len(masks), 68).index_put((rows, cards), card_scorer(features)[:, 0])
    logits[:, 52:] = -((BIDS - 3 - bidder(hand)) ** 2)
    return torch.distributions.Categorical(logits=logits.masked_fill(masks == 0, -1e9))


for iteration in range(hand_count // envs.num_envs):
    # Play each of 32 deals 8 times. The advantage is a return less the mean return of its deal.
    observations, infos = envs.reset(seed=[32 * iteration + deal for deal in range(32)] * 8)
    steps = []
    for _ in range(56):  # 4 bids and 52 cards.
        inputs = observations["observation"], observations["action_mask"]
        policy = compute_policy(*inputs)
        actions = policy.sample()
        steps.append((*inputs, actions, policy.log_prob(actions).detach(), infos["seat"]))
        observations, rewards, _, _, infos = envs.step(actions)
    *rollout, seats = map(torch.cat, zip(*steps, strict=True))
    bags = envs.layout.split(envs.state())["bags"]  # Each costs 10 points in a later hand.
    returns = (rewards[:, 0] - 10.0 * (bags[:, 0] - bags[:, 1])).view(8, 32) / 100  # Of side 0.
    rollout.append((returns - returns.mean(0)).flatten().repeat(56) * (-1) ** seats)  # Zero-sum.
    for indices in torch.randperm(len(seats)).chunk(12):
        *inputs, actions, old_log_probs, advantages = (tensor[indices] for tensor in rollout)
        ratios = (compute_policy(*inputs).log_prob(actions) - old_log_probs).exp()
        loss = -torch.min(ratios * advantages, ratios.clamp(0.8, 1.2) * advantages).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

agent = ObservationAgent(lambda *batch: compute_policy(*batch).mode.numpy())
result = play_match(agent, "easy", games=game_count)
low, high = result.win_rate_ci
print(f"won {result.win_rate:.1%} ({low:.1%} to {high:.1%}) of {result.games} games against easy")
