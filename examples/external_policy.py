"""Use a policy that another library trained, here plain torch on the arrays of `spades dataset`.

python examples/external_policy.py games.npz
spades eval py:examples.external_policy:load_policy easy
"""

import sys

import numpy as np
import torch
from torch import nn

import spades_env
from spades_agents.evaluation import ObservationAgent
from spades_agents.registry import load_agent
from spades_env.view_reader import read_view

LAYOUT = spades_env.Layout(spades_env.Rules())
model = nn.Sequential(nn.Linear(LAYOUT.size, 256), nn.ReLU(), nn.Linear(256, LAYOUT.action_count))


def compute_logits(observations, masks):
    """Both arguments are int8 arrays with one row for each decision."""
    logits = model(torch.from_numpy(observations).float().clamp(-1, 1))
    return logits.masked_fill(torch.from_numpy(masks) == 0, -torch.inf)


def load_policy():
    """The target of `py:`. The toolkit never opens policy.pt itself."""
    model.load_state_dict(torch.load("policy.pt", weights_only=True))
    return ObservationAgent(lambda *arrays: compute_logits(*arrays).argmax(1).numpy())


if __name__ == "__main__":
    data, optimiser = dict(np.load(sys.argv[1])), torch.optim.Adam(model.parameters(), 3e-3)
    order = np.random.default_rng(0).permutation(len(data["action"]))
    for rows in np.array_split(order, len(order) // 128 + 1):
        logits = compute_logits(data["observation"][rows], data["action_mask"][rows])
        optimiser.zero_grad()
        nn.functional.cross_entropy(logits, torch.from_numpy(data["action"][rows])).backward()
        optimiser.step()
    torch.save(model.state_dict(), "policy.pt")

    view = {"seat": 0, "dealer": 3, "bids": [3, 3, 3, 3], "plays": [], "tricks": [0, 0, 0, 0]}
    clubs = ["2C", "3C", "4C", "9C", "TC", "AC"]
    view |= {"hand": [*clubs, "2S", "4S", "6S", "8S", "TS", "QS", "AS"], "legal": clubs}
    view |= {"scores": [0, 0], "bags": [0, 0], "rules": {}}
    state = read_view(view)
    probabilities = compute_logits(*LAYOUT.encode(state)).softmax(1)[0].detach().numpy()

    # The champion gives 2C all the probability of 2C, 3C and 4C. To compare, merge ours likewise.
    champion = load_agent("champion")
    merged = np.bincount(champion.stand_ins(state)[0], probabilities)
    for action, ours, theirs in zip(
        range(13), merged, champion.probabilities(state)[0], strict=False
    ):
        if ours:
            print(f"{'23456789TJQKA'[action]}C: ours {ours:.2f}, the champion's {theirs:.2f}")
