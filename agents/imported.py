"""Imports what `MODULE:ATTRIBUTE` names, such as the agent of `py:MODULE:ATTRIBUTE`."""

import inspect
import re
import sys
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from spades_agents.agent import Agent
from spades_agents.predictions import Predictions
from spades_env.errors import SpadesError
from spades_env.rules import Rules

_DOTTED_NAME = r"[^\W\d]\w*(?:\.[^\W\d]\w*)*"
REFERENCE_PATTERN = re.compile(f"{_DOTTED_NAME}:{_DOTTED_NAME}")


class ImportedAgent(Agent):
    """Delegates to an imported `Agent`, or to the one that an imported factory returns.

    `close` closes only a factory's agent, because a module's own instance may be used again.

    Args:
        name: The name in results and error messages.
        reference: `MODULE:ATTRIBUTE`. The working directory is added to the import path.

    Raises:
        SpadesError: If `reference` cannot be imported, or is neither an agent nor a factory.
    """

    def __init__(self, name: str, reference: str) -> None:
        self.name, self._reference = name, reference
        if not REFERENCE_PATTERN.fullmatch(reference):
            raise SpadesError(f"{name}: expected py:MODULE:ATTRIBUTE, such as py:my_bots:agent")
        attribute = import_attribute(name, reference)
        self._owns_agent = callable(attribute) and not isinstance(attribute, Agent)
        agent = _call_factory(name, attribute) if self._owns_agent else attribute
        if not isinstance(agent, Agent):
            raise SpadesError(
                f"{name} must be an Agent or a callable that returns one, "
                f"not {type(agent).__name__}"
            )
        self._agent = agent

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker process imports the agent itself, once, so the agent need not be picklable."""
        return _import_once, (self.name, self._reference)

    def act(self, knowledge: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        return self._agent.act(knowledge, seeds)

    def probabilities(self, knowledge: np.ndarray) -> np.ndarray | None:
        return self._agent.probabilities(knowledge)

    def stand_ins(self, knowledge: np.ndarray) -> np.ndarray | None:
        return self._agent.stand_ins(knowledge)

    def predict_outcomes(self, knowledge: np.ndarray) -> Predictions | None:
        return self._agent.predict_outcomes(knowledge)

    def check(self, rules: Rules) -> None:
        self._agent.check(rules)

    def close(self) -> None:
        if self._owns_agent:
            self._agent.close()


@cache
def _import_once(name: str, reference: str) -> ImportedAgent:
    return ImportedAgent(name, reference)


def import_attribute(name: str, reference: str) -> Any:
    """Import `reference`, with the working directory on the path. Errors start with `name`."""
    if (working_directory := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, working_directory)
    try:
        return resolve_name(reference)
    except (ImportError, AttributeError) as error:
        raise SpadesError(f"{name}: {error}") from error


def _call_factory(name: str, factory: Any) -> Any:
    try:
        inspect.signature(factory).bind()
    except (TypeError, ValueError) as error:
        raise SpadesError(
            f"{name} must be callable without arguments ({error}); "
            "wrap a policy function in ViewAgent or ObservationAgent"
        ) from None
    return factory()
