"""The PettingZoo AEC environment, implemented as a batch of one game."""

import operator
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv
from pettingzoo.utils.wrappers import OrderEnforcingWrapper

from spades_env.engine.prng import draw_seeds, resolve_generator
from spades_env.envs.episodes import (
    ALL_LEGAL,
    TERMINATED,
    TRUNCATED,
    Episodes,
    EpisodeSettings,
    describe_rejection,
)
from spades_env.envs.global_state import encode_global_states
from spades_env.errors import IllegalActionError, SpadesError
from spades_env.knowledge import knowledge_of
from spades_env.validation import suggest_name
from spades_env.view import View, build_views

RENDER_METADATA: dict[str, Any] = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 2}
_ROWS = np.zeros(1, np.int64)


def validate_render_mode(render_mode: str | None) -> str | None:
    """Return `render_mode`, or raise a `SpadesError` if it is unknown."""
    if render_mode not in (None, *RENDER_METADATA["render_modes"]):
        hint = suggest_name(render_mode, RENDER_METADATA["render_modes"])
        raise SpadesError(f"unknown render_mode {render_mode!r}; {hint}")
    return render_mode


class SpadesEnv(AECEnv):
    """Spades as a PettingZoo AEC environment. docs/environment.md specifies it.

    Args:
        render_mode: "ansi", "human", "rgb_array" or None.
        **settings: `preset`, any field of `Rules`, `reward`, `episode` and `max_hands`.

    Raises:
        SpadesError: If an argument is invalid.
    """

    metadata: ClassVar[dict[str, Any]] = {
        "name": "spades_v0",
        **RENDER_METADATA,
        "is_parallelizable": False,
    }

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        super().__init__()
        self.render_mode = validate_render_mode(render_mode)
        self._episodes = Episodes([EpisodeSettings.parse(settings)])
        self._rng = np.random.default_rng()
        self.rules, self.layout = self._episodes.rules, self._episodes.layout
        self.possible_agents = [f"player_{seat}" for seat in range(self.rules.players)]
        self._seats = {
            agent: np.array([seat], np.int8) for seat, agent in enumerate(self.possible_agents)
        }
        self.observation_spaces = {agent: self.layout.build_dict_space() for agent in self._seats}
        self.action_spaces = {
            agent: spaces.Discrete(self.rules.action_count) for agent in self._seats
        }
        self.state_space = self.layout.build_state_space()

    @property
    def games(self) -> np.ndarray:
        """The `GAME_STATE` record, including hidden cards, as an array of shape (1,)."""
        return self._episodes.games

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a game. `options` holds `view` or fields of `ResetOptions`; other keys warn."""
        rng = resolve_generator(seed, self._rng)
        self._episodes.reset(_ROWS, draw_seeds(rng, 1), options)
        self._rng = rng
        self.agents = list(self.possible_agents)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self._select_agent()

    def step(self, action: Any) -> None:
        """Apply the selected agent's action. An `IllegalActionError` leaves the game unchanged."""
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._replace_infos()
            self._was_dead_step(action)
            return
        try:
            actions = np.array([operator.index(action)], np.int64)
        except TypeError, OverflowError:
            raise IllegalActionError(f"{agent}: {action!r} is not an action number") from None
        rewards = np.zeros((1, len(self.agents)), np.float32)
        if self._episodes.step(_ROWS, actions, rewards) != ALL_LEGAL:
            reason = describe_rejection(self.games[0], int(actions[0]))
            raise IllegalActionError(f"{agent}: {reason}")
        self.rewards = dict(zip(self.agents, rewards.tolist()[0], strict=True))
        self._cumulative_rewards[agent] = 0.0
        self._accumulate_rewards()
        if status := self._episodes.status.item():
            self.terminations = dict.fromkeys(self.agents, status == TERMINATED)
            self.truncations = dict.fromkeys(self.agents, status == TRUNCATED)
        self._select_agent()

    def _replace_infos(self) -> None:
        """Wrappers write to the infos, which must not change those of an earlier step."""
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}

    def _select_agent(self) -> None:
        self._replace_infos()
        self.agent_selection = self.possible_agents[self.games["table"]["turn"].item()]
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, np.ndarray]:
        observations, masks = self.layout.observe(self.games, self._seats[agent])
        return {"observation": observations[0], "action_mask": masks[0]}

    def view(self, agent: str) -> View:
        """Return the information state of `agent` as a JSON-serialisable dict."""
        return build_views(knowledge_of(self.games, seat=self._seats[agent].item()))[0]

    def state(self, agent: str = "player_0") -> np.ndarray:
        """Return the global state, which includes all hidden cards, from the seat of `agent`."""
        return encode_global_states(self.games, self._seats[agent], self.layout)[0]

    def render(self) -> str | np.ndarray | None:
        from spades_env.rendering import render  # Lazy: importing Pillow slows start-up.

        return render(self.games[0], self.render_mode)

    def close(self) -> None:
        """Do nothing: the environment holds no resources."""


class _FastOrderEnforcingWrapper(OrderEnforcingWrapper):
    """PettingZoo's wrapper, bypassing its slow `__getattr__` for per-step attributes."""

    agents = property(lambda self: self.env.agents)
    agent_selection = property(lambda self: self.env.agent_selection)

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        return self.env.last(observe) if self._has_reset else super().last(observe)

    def __str__(self) -> str:
        return str(self.env)


def env(**settings: Any) -> AECEnv:
    """Create a `SpadesEnv(**settings)` that checks that `reset` is called first."""
    return _FastOrderEnforcingWrapper(SpadesEnv(**settings))
