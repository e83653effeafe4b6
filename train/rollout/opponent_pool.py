"""The learner's partners and opponents that no kernel plays: its past selves and other agents."""

from collections.abc import Mapping
from copy import deepcopy
from functools import partial

import numpy as np
from torch import Tensor

from spades_agents.bots import BOTS
from spades_train.config import PLAYERS, MatchupConfig
from spades_train.models.learner import Learner
from spades_train.players import list_players
from spades_train.rollout.agent_policies import AgentPolicy, create_agent_policy
from spades_train.rollout.stepping import RowPolicy
from spades_train.state import Tensors, add_prefixes, strip_prefix

SNAPSHOT_COUNT = 12  # Snapshots of the policy, at equal intervals of self-play.
KEPT_SNAPSHOT_COUNT = 4  # `past` is sampled from this many of the newest.


class OpponentPool:
    """Past snapshots of the learner's policy, `hard`, and the other agents that `config` names.

    `agent_policies` must have an item for each of those others.
    """

    def __init__(
        self, config: MatchupConfig, learner: Learner, agent_policies: Mapping[str, AgentPolicy]
    ) -> None:
        self._learner, self._past_policy = learner, deepcopy(learner.policy)
        self._snapshots: dict[int, Tensors] = {}
        self._names = {name.removeprefix("noisy_") for name in config.partners | config.opponents}
        self._agent_policies = {
            index: agent_policies[name]
            for index, name in enumerate(list_players(config))
            if name not in PLAYERS
        }
        if "hard" in self._names:
            hard_policy = create_agent_policy(BOTS["hard"](), learner.device)
            self._agent_policies[PLAYERS.index("hard")] = hard_policy

    def sample_policies(
        self, games: Tensor, fraction: float, rng: np.random.Generator
    ) -> dict[int, RowPolicy]:
        """Return the policies that `play_hands` needs for one hand of `games`, but `SELF`.

        Takes a snapshot if `fraction`, the completed part of self-play, is in a new interval.
        """
        policies: dict[int, RowPolicy] = {}
        if "past" in self._names:
            if (interval := int(fraction * SNAPSHOT_COUNT)) not in self._snapshots:
                self._snapshots[interval] = deepcopy(self._learner.policy.state_dict())
                self._snapshots = dict(sorted(self._snapshots.items())[-KEPT_SNAPSHOT_COUNT:])
            sampled_interval = int(rng.choice(sorted(self._snapshots)))
            self._past_policy.load_state_dict(self._snapshots[sampled_interval])
            policies[PLAYERS.index("past")] = partial(self._select_past_actions, games)
        for index, policy in self._agent_policies.items():
            policies[index] = partial(policy, games, rng)
        return policies

    def state_dict(self) -> Tensors:
        return add_prefixes({str(key): weights for key, weights in self._snapshots.items()})

    def load_state_dict(self, tensors: Tensors) -> None:
        intervals = {name.partition("/")[0] for name in tensors}
        self._snapshots = {int(key): strip_prefix(key, tensors) for key in intervals}

    def _select_past_actions(self, games: Tensor, rows: Tensor) -> Tensor:
        features = self._learner.compute_features(games, rows)
        with self._learner.device.autocast():
            return self._past_policy.compute_logits(features).argmax(1)
