"""The agent that runs a network in torch."""

import numpy as np

from spades_agents.neural.model import LEVELS, ModelAgent, PolicyInputs, PolicyOutputs
from spades_agents.neural.network import Network
from spades_agents.neural.policy import Policy
from spades_env.errors import SpadesError


class NetworkAgent(ModelAgent):
    """Plays a `Network` through a `Policy`.

    Args:
        network: Shared, not copied: the agent always uses its current weights.
        strength: From 0 to 1. 1 selects the most probable action.
    """

    def __init__(self, network: Network, strength: float = 1.0) -> None:
        super().__init__(network.rules, float(strength), network.config.all_rules)
        self.network, self._policy = network, Policy(network, [1.0] * len(LEVELS))

    def run_policy(self, inputs: PolicyInputs) -> PolicyOutputs:
        return PolicyOutputs(*self._policy.run_on_arrays(*inputs))

    def select_actions(self, inputs: PolicyInputs) -> np.ndarray:
        arrays = inputs.observation, inputs.mask, inputs.random, inputs.strength
        with self._policy.convert_arrays(*arrays) as (observation, mask, random, strength):
            if (inputs.strength == 1).all():
                actions = self.network(observation, mask).argmax(1)
            elif ((inputs.strength >= 0) & (inputs.strength < 1)).all():
                actions = self._policy.select_weak_actions(observation, mask, random, strength)
            else:
                return super().select_actions(inputs)
        return actions.cpu().numpy()

    def run_outcome_head(self, observation: np.ndarray, mask: np.ndarray) -> np.ndarray | None:
        if factory := self.network.config.factory:
            raise SpadesError(f"{self.name} predicts no outcomes: {factory} gives only logits")
        if not self.network.predicts_outcomes:
            return None
        with self._policy.convert_arrays(observation, mask) as tensors:
            return self.network.predict_outcomes(*tensors).cpu().numpy()
