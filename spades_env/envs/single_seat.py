"""The Gymnasium environment: the learner plays one seat, and policies play the others."""

from typing import Any, ClassVar

import gymnasium
import numpy as np

from spades_env.engine.prng import draw_seeds
from spades_env.envs.aec import RENDER_METADATA, SpadesEnv
from spades_env.envs.random_policy import select_random_actions
from spades_env.envs.seating import Policy, Seating
from spades_env.errors import IllegalActionError, SpadesError
from spades_env.knowledge import knowledge_of
from spades_env.view import View

type Observation = dict[str, np.ndarray]


class SingleSeatEnv(gymnasium.Env):
    """One seat of a game as a Gymnasium environment.

    A step runs until the learner's next turn, and returns the sum of its rewards until then.

    Args:
        opponent: The policy of all seats of the other sides.
        partner: The policy of the learner's partner. By default, `opponent`.
        seat: The learner's seat.
        on_illegal: "raise" raises `IllegalActionError`. "forfeit" terminates the episode with
            `FORFEIT_POINTS` (-1 if `reward="win"`) and the reason in `info["illegal"]`.
        render_mode: As for `spades_env.env`.
        **settings: As for `spades_env.env`.

    Raises:
        SpadesError: If an argument is invalid.
    """

    metadata: ClassVar[dict[str, Any]] = dict(RENDER_METADATA)  # type: ignore[misc]

    def __init__(
        self,
        opponent: Policy = select_random_actions,
        partner: Policy | None = None,
        seat: int = 0,
        on_illegal: str = "raise",
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        self._env = SpadesEnv(render_mode, **settings)
        self.rules, self.layout, self.render_mode = self._env.rules, self._env.layout, render_mode
        reward = settings.get("reward")
        self._seating = Seating(self.rules, opponent, partner, seat, on_illegal, reward)
        self._learner, self._is_running = self._env.possible_agents[seat], False
        self._policies = {
            self._env.possible_agents[other_seat]: policy
            for other_seat, policy in self._seating.policies.items()
        }
        self.state_space = self._env.state_space
        self.observation_space = self._env.observation_space(self._learner)
        self.action_space = self._env.action_space(self._learner)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        self._seating.validate_options(options)
        super().reset(seed=seed)
        self._env.reset(draw_seeds(self.np_random, 1).item(), options)
        self._is_running = True
        return self._play_other_seats()[0], {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not self._is_running:
            raise SpadesError("no episode is running: call reset() first")
        try:
            self._env.step(action)
        except IllegalActionError as error:
            if self._seating.forfeit_reward is None:
                raise
            self._is_running = False
            return (
                self._env.observe(self._learner),
                self._seating.forfeit_reward,
                True,
                False,
                {"illegal": str(error)},
            )
        return *self._play_other_seats(), {}

    def _play_other_seats(self) -> tuple[Observation, float, bool, bool]:
        env, learner = self._env, self._learner
        reward = env.rewards[learner]
        self._is_running = False  # Stays False if a policy raises.
        while env.agent_selection != learner and not (
            env.terminations[learner] or env.truncations[learner]
        ):
            policy = self._policies[env.agent_selection]
            env.step(policy(knowledge_of(env.games), draw_seeds(self.np_random, 1))[0])
            reward += env.rewards[learner]
        self._is_running = not (env.terminations[learner] or env.truncations[learner])
        return env.observe(learner), reward, env.terminations[learner], env.truncations[learner]

    def action_masks(self) -> np.ndarray:
        """Return the legal actions as a boolean mask. MaskablePPO requires this name."""
        return self._env.observe(self._learner)["action_mask"].astype(bool)

    def state(self) -> np.ndarray:
        """Return the global state, which includes all hidden cards, from the learner's seat."""
        return self._env.state(self._learner)

    def view(self) -> View:
        """Return the learner's information state as a JSON-serialisable dict."""
        return self._env.view(self._learner)

    def render(self) -> Any:
        return self._env.render()
