"""Runs any `Agent` on the games of a rollout, as a partner, an opponent or the teacher."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial

import numpy as np
import torch
from torch import Tensor

from spades_agents.agent import Agent, request_legal_actions
from spades_agents.neural.network import Network
from spades_agents.neural.torch_agent import NetworkAgent
from spades_agents.registry import load_agent, load_model
from spades_agents.spec import AgentSpec
from spades_env.engine.prng import draw_seeds
from spades_env.engine.state import GAME_STATE, NO_SEAT
from spades_env.errors import SpadesError
from spades_env.jit.launch import to_records
from spades_env.knowledge import knowledge_of
from spades_env.rules import Rules
from spades_env.tensor_observer import TensorObserver
from spades_train.config import Config
from spades_train.distributed.device import Device
from spades_train.rollout.rule_variants import list_rule_variants

type AgentPolicy = Callable[[Tensor, np.random.Generator, Tensor], Tensor]
"""Maps `(games, rng, rows)` to a legal action for the seat on turn in each of `games[rows]`."""


@contextmanager
def open_agent_policies(
    specs: Mapping[str, AgentSpec], config: Config, device: Device
) -> Iterator[dict[str, AgentPolicy]]:
    """Load each of the pinned `specs`, yield their policies by the same keys, and close them.

    Raises:
        SpadesError: If an agent cannot be loaded, or does not support the rules of some games.
    """
    with ExitStack() as stack:
        policies = {}
        for name, spec in specs.items():
            agent = stack.enter_context(load_model(spec) if spec.is_model else load_agent(spec))
            _require_rule_variants(agent, config)
            policies[name] = create_agent_policy(agent, device)
        yield policies


def create_agent_policy(agent: Agent, device: Device) -> AgentPolicy:
    """A checkpoint at full strength moves to `device`. Any other agent acts on the host."""
    if not (isinstance(agent, NetworkAgent) and agent.level == 1):
        return partial(_act_on_host, agent)
    network = agent.network.to(device.torch_device)
    observer = TensorObserver(network.features.layout, device.torch_device)
    return partial(_act_on_device, network, observer, device)


def _act_on_host(agent: Agent, games: Tensor, rng: np.random.Generator, rows: Tensor) -> Tensor:
    info_states = knowledge_of(to_records(games[rows], GAME_STATE))
    actions = request_legal_actions(agent, info_states, draw_seeds(rng, len(rows)))
    return torch.from_numpy(actions).to(rows.device)


@torch.no_grad()
def _act_on_device(
    network: Network,
    observer: TensorObserver,
    device: Device,
    games: Tensor,
    _: np.random.Generator,
    rows: Tensor,
) -> Tensor:
    actions = []
    for chunk in rows.split(device.chunk_size):
        features = network.features(*observer.observe(games, chunk, NO_SEAT))
        with device.autocast():
            actions.append(network.compute_logits(features).argmax(1))
    return torch.cat(actions)


def _require_rule_variants(agent: Agent, config: Config) -> None:
    agent.check(config.rules)
    records, probabilities = list_rule_variants(config)
    for record in records[probabilities > 0]:
        rules = Rules.from_record(record)
        try:
            agent.check(rules)
        except SpadesError as error:
            has_same_house_rules = rules.get_house_rules() == config.rules.get_house_rules()
            key = "rule_randomization" if has_same_house_rules else "house_rule"
            raise SpadesError(
                f"{agent.name} does not play all the random rules of this run's games: "
                f"set games.{key}_probability=0 ({error})"
            ) from None
