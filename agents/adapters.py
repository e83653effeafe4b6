"""Adapters that turn a function into an `Agent`."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from spades_agents.agent import Agent, BotError
from spades_env.engine.actions import Action, ActionName, parse_action
from spades_env.errors import SpadesError
from spades_env.observation import Layout
from spades_env.rules import Rules
from spades_env.view import View, build_views


class ViewAgent(Agent):
    """Calls a function on one view at a time, as the bot protocol does.

    >>> ViewAgent(lambda view: view["legal"][0], "first").name
    'first'

    Args:
        choose: Maps a view to one of `view["legal"]`.
        name: The name in results. By default, the function's name.
    """

    def __init__(self, choose: Callable[[View], ActionName], name: str | None = None) -> None:
        self._choose, self.name = choose, name or _get_function_name(choose)

    def act(self, knowledge: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        return np.array([self._choose_action(view) for view in build_views(knowledge)], np.int64)

    def _choose_action(self, view: View) -> Action:
        choice = self._choose(view)
        with suppress(SpadesError):
            return parse_action(choice.item() if isinstance(choice, np.generic) else choice)
        raise BotError.from_reply(self.name, "did not return an action name", view, repr(choice))


class ObservationAgent(Agent):
    """Calls a function on batches of the environments' `observation` and `action_mask`.

    Args:
        policy: Maps observations of shape (batch, observation_size) and masks of shape
            (batch, action_count) to action numbers of shape (batch,).
        name: The name in results. By default, the function's name.
    """

    def __init__(
        self, policy: Callable[[np.ndarray, np.ndarray], Any], name: str | None = None
    ) -> None:
        self._policy, self.name = policy, name or _get_function_name(policy)

    def act(self, knowledge: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        if not len(knowledge):
            return np.zeros(0, np.int64)
        layout = _get_layout(Rules.from_record(knowledge["table"]["rules"][0]))
        return np.asarray(self._policy(*layout.encode(knowledge)))


_get_layout = lru_cache(maxsize=16)(Layout)


def _get_function_name(function: object) -> str:
    name = getattr(function, "__name__", "")
    return name if name.isidentifier() else "agent"
