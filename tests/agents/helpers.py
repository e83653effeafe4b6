"""Run directories, networks and positions for tests."""

from pathlib import Path

import numpy as np
import torch

from spades_agents.bots import BOTS
from spades_agents.neural.checkpoint import save_checkpoint
from spades_agents.neural.network import Network, NetworkConfig
from spades_env import vector_env
from spades_env.knowledge import knowledge_of
from spades_env.rules import Rules


def write_checkpoint(run_directory, hand_count):
    """Add a small checkpoint to a run directory. `hand_count` also seeds its weights."""
    path = Path(run_directory, "checkpoints", f"hands-{hand_count}.safetensors")
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(hand_count)
    config = NetworkConfig(suit_width=8, table_width=8, table_blocks=0, card_width=8)
    save_checkpoint(path, Network(Rules(), config), hands=hand_count, core_seconds=60 * hand_count)
    return path


def create_random_network(rules):
    """A small all-rules network whose preferences are arbitrary, with a usable outcome head."""
    torch.manual_seed(1)
    widths = {"suit_width": 8, "table_width": 8, "card_width": 8, "outcome_width": 8}
    network = Network(rules, NetworkConfig(**widths, table_blocks=0, all_rules=True))
    for layer in network.modules():
        if isinstance(layer, torch.nn.Linear):
            torch.nn.init.normal_(layer.weight, std=2 / layer.in_features**0.5)
    network.outcome_head.hand_count += 1
    return network


def record_positions(rules, game_count, step_count):
    """The information states of games between `normal` bots, of shape (step_count, game_count)."""
    envs, steps = vector_env(game_count, **rules.to_compact_dict()), []
    envs.reset(seed=1)
    for _ in range(step_count):
        steps.append(knowledge_of(envs.games))
        envs.step(BOTS["normal"]().act(steps[-1], np.arange(game_count)))
    return np.stack(steps, dtype=steps[0].dtype)


def advance_run(*_):
    """Imitate a trainer in `./run`: add checkpoint 9, and prune the others."""
    if not Path("run/checkpoints/hands-9.safetensors").exists():
        old_paths = list(Path("run/checkpoints").iterdir())
        write_checkpoint("run", 9)
        for path in old_paths:
            path.unlink()
