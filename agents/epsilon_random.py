"""An agent wrapper that plays a random card with probability epsilon."""

import numpy as np

from spades_agents.agent import Agent
from spades_env.engine.actions import NO_ACTION, Action
from spades_env.engine.cards import CardSet
from spades_env.engine.legality import sample_legal_action
from spades_env.engine.prng import derive_seed
from spades_env.engine.state import Phase, PublicState
from spades_env.errors import SpadesError
from spades_env.jit.decorators import jit
from spades_env.rules import Rules

_RANDOM_STREAM = -7  # Distinct from the streams that the base agent derives from the same seed.


class EpsilonRandomAgent(Agent):
    """Plays a uniformly random legal card with probability `epsilon`.

    `base_agent` selects the other cards, and every bid, pass and draw.

    Raises:
        SpadesError: If `epsilon` is not in [0, 1].
    """

    def __init__(self, base_agent: Agent, epsilon: float) -> None:
        if not 0 <= epsilon <= 1:
            raise SpadesError(f"epsilon must be from 0 to 1, not {epsilon}")
        self.base_agent, self.epsilon = base_agent, float(epsilon)
        self.name = f"noisy {base_agent.name}"

    def act(self, knowledge: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        actions = _sample_random_actions(knowledge, seeds, self.epsilon)
        use_base_agent = actions == NO_ACTION
        if use_base_agent.any():
            actions[use_base_agent] = self.base_agent.act(
                knowledge.compress(use_base_agent), seeds[use_base_agent]
            )
        return actions

    def check(self, rules: Rules) -> None:
        self.base_agent.check(rules)

    def close(self) -> None:
        self.base_agent.close()


@jit
def sample_random_card(table: PublicState, hand: CardSet, epsilon: float, seed: int) -> Action:
    """With probability `epsilon` in the play, return a random legal card, or else `NO_ACTION`."""
    seed = derive_seed(seed, _RANDOM_STREAM)
    if table.phase == Phase.PLAYING and derive_seed(seed, 1) < epsilon * 2.0**63:
        return sample_legal_action(table, hand, seed)
    return NO_ACTION


@jit
def _sample_random_actions(knowledge: np.ndarray, seeds: np.ndarray, epsilon: float) -> np.ndarray:
    actions = np.empty(len(knowledge), np.int64)
    for row in range(len(knowledge)):
        info_state = knowledge[row]
        actions[row] = sample_random_card(info_state.table, info_state.hand, epsilon, seeds[row])
    return actions
