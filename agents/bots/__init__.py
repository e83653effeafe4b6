"""The rule-based bots, which support every preset and house rule."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name

import numpy as np

from spades_agents.agent import Agent
from spades_env.errors import SpadesError

# Imported lazily, so that editing one bot does not invalidate the cached code of the others.
_POLICIES = {
    "random": "spades_env.envs.random_policy:write_random_actions",
    "easy": "spades_agents.bots.easy:write_easy_actions",
    "normal": "spades_agents.bots.normal.policy:write_normal_actions",
    "hard": "spades_agents.bots.hard.search:write_hard_actions",
}


class Bot(Agent):
    """An agent whose policy is a compiled function of `(info_states, seeds, actions)`.

    Args:
        name: A key of `BOTS`.
    """

    def __init__(self, name: str) -> None:
        self.name, self._policy = name, resolve_name(_POLICIES[name])

    def __reduce__(self) -> tuple[type[Bot], tuple[str]]:
        """A pickled dispatcher would bypass the disk cache, and compile again in each worker."""
        return Bot, (self.name,)

    def act(self, knowledge: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        actions = np.zeros(len(knowledge), np.int64)
        if len(seeds) != len(knowledge):
            raise SpadesError(
                f"expected a seed for each of {len(knowledge)} states, not {len(seeds)}"
            )
        self._policy(
            np.ascontiguousarray(knowledge), np.ascontiguousarray(seeds, np.int64), actions
        )
        return actions


BOTS: dict[str, Callable[[], Agent]] = {name: partial(Bot, name) for name in _POLICIES}
