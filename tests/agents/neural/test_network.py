"""The network's action masking and its suit symmetry."""

import numpy as np
import pytest
import torch

import spades_env
from spades_agents.neural.network import MASKED_LOGIT, Network, NetworkConfig
from spades_env.rules import PRESETS, Rules


def sample_observations(**rules):
    """Yield the observations of two randomly played hands."""
    env, rng = spades_env.env(episode="hand", **rules), np.random.default_rng(0)
    for seed in range(2):
        env.reset(seed=seed)
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                break
            yield observation
            env.step(rng.choice(np.flatnonzero(observation["action_mask"])))


def stack_observations(observations):
    return [
        torch.tensor(np.array([observation[key] for observation in observations]))
        for key in ("observation", "action_mask")
    ]


@pytest.mark.parametrize(
    "rules", [*({"preset": name} for name in PRESETS), {"jokers": True}], ids=str
)
def test_options_are_legal_and_never_empty(rules):
    observations, masks = stack_observations(list(sample_observations(**rules)))
    options = Network(Rules.parse(rules), NetworkConfig())(observations, masks) > MASKED_LOGIT / 2
    assert options.any(1).all()
    assert not (options & (masks == 0)).any()


def test_logits_are_equivariant_to_side_suit_permutation():
    network, rng = Network(Rules(), NetworkConfig()), np.random.default_rng(1)
    permutation = np.r_[13:39, 0:13, 39:68]
    deal = rng.permutation(52).reshape(4, 13)
    envs = [spades_env.env(), spades_env.env()]
    for env, hands in zip(envs, (deal, permutation[deal]), strict=True):
        env.reset(seed=0, options={"deal": hands.tolist()})
    for _ in range(50):
        observations, masks = stack_observations([env.last()[0] for env in envs])
        logits, permuted_logits = network(observations, masks)
        torch.testing.assert_close(logits, permuted_logits[permutation])
        action = rng.choice(np.flatnonzero(masks[0]))
        envs[0].step(action)
        envs[1].step(permutation[action])
