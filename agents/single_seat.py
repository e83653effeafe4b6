"""The single-seat Gymnasium environments, with agents in the other seats."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import Any, Self

import gymnasium
import numpy as np

from spades_agents.agent import Agent
from spades_agents.registry import open_agents, pin_agents
from spades_agents.spec import AgentSpec
from spades_env.envs.base_vector import parse_settings_per_game
from spades_env.envs.episodes import EpisodeSettings
from spades_env.envs.single_seat import SingleSeatEnv
from spades_env.envs.single_seat_vector import SingleSeatVectorEnv
from spades_env.rules import Rules


class _AgentPolicy:
    """An agent's `act`, which can be copied and pickled whatever resources the agent holds."""

    def __init__(self, player: Agent | AgentSpec, rules: Rules) -> None:
        self._player, self._rules, self._exit_stack = player, rules, ExitStack()
        [self.agent] = self._exit_stack.enter_context(open_agents([player], rules))

    def __call__(self, knowledge: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        return self.agent.act(knowledge, seeds)

    def __reduce__(self) -> tuple[Any, ...]:
        """Unpickling loads a named agent again."""
        return type(self), (self._player, self._rules)

    def __deepcopy__(self, _memo: dict[int, Any]) -> Self:
        """Agents are stateless, so a copy shares the agent. Only the original closes it."""
        clone = object.__new__(type(self))
        clone.__dict__ = self.__dict__ | {"_exit_stack": ExitStack()}
        return clone

    def close(self) -> None:
        self._exit_stack.close()


class _EnvWithAgents(SingleSeatEnv):
    policies: Sequence[_AgentPolicy] = ()

    def close(self) -> None:
        for policy in self.policies:
            policy.close()


class _VectorEnvWithAgents(SingleSeatVectorEnv):
    policies: Sequence[_AgentPolicy] = ()

    def close_extras(self, **_: Any) -> None:
        for policy in self.policies:
            policy.close()


def single_seat_env(
    opponent: Agent | str = "builtin:normal", partner: Agent | str | None = None, **settings: Any
) -> SingleSeatEnv:
    """Create a `SingleSeatEnv` whose other seats are played by agents.

    An agent is called on each of its turns, including those with one legal action. Closing the
    environment closes the agents that were given by name. A deep copy shares the agents and does
    not close them, and unpickling loads them again.

    Args:
        opponent: Plays the seats of the other sides. An `Agent` or its name.
        partner: Plays the seat opposite. By default `opponent` does.
        **settings: Keyword arguments of `SingleSeatEnv`, including the rules.

    Raises:
        SpadesError: If a setting or a name is invalid, or an agent does not support the rules.
    """
    rules = EpisodeSettings.parse(_select_episode_settings(settings)).to_rules()
    return _create_env(_EnvWithAgents, (), opponent, partner, [rules], settings)


def single_seat_vector_env(
    num_envs: int,
    opponent: Agent | str = "builtin:normal",
    partner: Agent | str | None = None,
    **settings: Any,
) -> SingleSeatVectorEnv:
    """Like `single_seat_env`, for `num_envs` games. An agent acts in all its games in one call.

    The settings that `spades_env.vector_env` accepts for each game may be lists here too.
    """
    per_game = parse_settings_per_game(num_envs, _select_episode_settings(settings))
    all_rules = [item.to_rules() for item in {id(item): item for item in per_game}.values()]
    return _create_env(_VectorEnvWithAgents, (num_envs,), opponent, partner, all_rules, settings)


def _select_episode_settings(settings: dict[str, Any]) -> dict[str, Any]:
    keys = {*EpisodeSettings.model_fields, "preset"} & settings.keys()
    return {key: settings[key] for key in keys}


def _create_env(
    env_class: type,
    arguments: tuple[int, ...],
    opponent: Agent | str,
    partner: Agent | str | None,
    all_rules: Sequence[Rules],
    settings: dict[str, Any],
) -> Any:
    with ExitStack() as stack:
        policies = []
        for player in pin_agents([opponent] if partner is None else [opponent, partner]):
            policies.append(stack.enter_context(closing(_AgentPolicy(player, all_rules[0]))))
            for rules in all_rules[1:]:
                policies[-1].agent.check(rules)
        env = env_class(*arguments, *policies, **settings)
        env.policies = policies
        stack.pop_all()
    return env


gymnasium.register(
    "SpadesWithAgents-v0",
    "spades_agents.single_seat:single_seat_env",
    vector_entry_point="spades_agents.single_seat:single_seat_vector_env",
)
