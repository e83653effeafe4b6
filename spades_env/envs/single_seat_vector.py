"""The single-seat vector environment: in each game, policies play all seats but the learner's."""

from typing import Any

import numpy as np

from spades_env.engine.prng import derive_seed
from spades_env.envs.aec import RENDER_METADATA, validate_render_mode
from spades_env.envs.base_vector import Arrays, BaseVectorEnv
from spades_env.envs.episodes import (
    RUNNING,
    TERMINATED,
    TRUNCATED,
    describe_rejection,
    mark_illegal_actions,
)
from spades_env.envs.random_policy import select_random_actions
from spades_env.envs.seating import Policy, Seating
from spades_env.errors import IllegalActionError
from spades_env.jit.decorators import jit
from spades_env.knowledge import knowledge_of
from spades_env.view import View, build_views

_NEXT_SEED_INDEX = -2  # Agents use the non-negative indices of a decision's seed.


class SingleSeatVectorEnv(BaseVectorEnv):
    """A batch of `SingleSeatEnv`s, which calls each policy on all games that wait for it.

    Args:
        num_envs: The number of games, from 1 to 1,048,576.
        opponent, partner, seat, on_illegal, render_mode: As for `SingleSeatEnv`.
        **settings: As for `spades_env.vector_env`, without `device`.

    Raises:
        SpadesError: If an argument is invalid.
    """

    _SEEDS_PER_GAME = 2  # The second seeds the policies, which must not learn the deals' seed.

    def __init__(
        self,
        num_envs: int,
        opponent: Policy = select_random_actions,
        partner: Policy | None = None,
        seat: int = 0,
        on_illegal: str = "raise",
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(num_envs, **settings)
        self.metadata |= RENDER_METADATA
        self.render_mode = validate_render_mode(render_mode)
        reward = settings.get("reward")
        self._seating = Seating(self.rules, opponent, partner, seat, on_illegal, reward)
        self._policy_seeds = np.zeros(self.num_envs, np.int64)
        policies = self._seating.policies
        self._seat_masks = [
            (policy, np.array([policies.get(seat) is policy for seat in range(self.rules.players)]))
            for policy in {id(policy): policy for policy in policies.values()}.values()
        ]

    def step(self, actions: Any) -> tuple[Arrays, np.ndarray, np.ndarray, np.ndarray, Arrays]:
        """Apply the learner's action in each game, and play until its next turn.

        Args:
            actions: Integers, shape (num_envs,).

        Returns:
            observations: The learner's "observation" and "action_mask", a row for each game.
            rewards, terminated, truncated: Shape (num_envs,).
            infos: Empty, except for the reasons of any forfeits, in "illegal".

        Raises:
            IllegalActionError: If `actions` is malformed, or one is illegal and `on_illegal` is
                "raise". No game changes.
        """
        games, status, actions = self.games, self._episodes.status, self._parse_actions(actions)
        rewards = np.zeros((self.num_envs, self.rules.players), np.float32)
        rows = self._rows
        infos: Arrays = {}
        if self._seating.forfeit_reward is not None:
            is_illegal = np.zeros(self.num_envs, np.int8)
            mark_illegal_actions(games, status, actions, is_illegal)
            for row in np.flatnonzero(is_illegal):
                reason = describe_rejection(games[row], int(actions[row]))
                infos = self._add_info(infos, {"illegal": reason}, int(row))
                status[row], rewards[row] = TERMINATED, self._seating.forfeit_reward
            rows = rows[is_illegal == 0]
        self._apply_actions(rows, actions[rows], rewards)
        self._play_other_seats(rewards)
        own_rewards = rewards[:, self._seating.seat].copy()
        return self.observe(), own_rewards, status == TERMINATED, status == TRUNCATED, infos

    def action_masks(self) -> np.ndarray:
        """Return the legal actions as booleans, shape (num_envs, action_count)."""
        return self.observe()["action_mask"].astype(bool)

    def views(self) -> list[View]:
        """Return the learner's view of each game."""
        return build_views(knowledge_of(self.games, seat=self._seating.seat))

    def render(self) -> tuple[Any, ...]:
        from spades_env.rendering import render  # Lazy: importing Pillow slows start-up.

        return tuple(render(game, self.render_mode) for game in self.games)

    def _start_episodes(self, rows: np.ndarray, seeds: np.ndarray, options: dict[str, Any]) -> None:
        self._seating.validate_options(options)
        super()._start_episodes(rows, seeds, options)
        self._policy_seeds[rows] = seeds[1]
        self._play_other_seats(np.zeros((self.num_envs, self.rules.players), np.float32))

    def _get_acting_seats(self) -> np.ndarray:
        return np.full(self.num_envs, self._seating.seat, np.int8)

    def _play_other_seats(self, rewards: np.ndarray) -> None:
        """Play until it is the learner's turn in every running game."""
        games, status = self._episodes.games, self._episodes.status
        turns = games["table"]["turn"]
        self._has_reset, has_played = False, True  # If a policy raises, only `reset` may follow.
        while has_played:
            has_played = False
            for policy, seat_mask in self._seat_masks:
                if len(rows := np.flatnonzero(seat_mask.take(turns) & (status == RUNNING))):
                    seeds = _advance_seeds(self._policy_seeds, rows)
                    actions = policy(knowledge_of(games, rows), seeds)
                    try:
                        self._apply_actions(rows, self._parse_actions(actions, len(rows)), rewards)
                    except IllegalActionError as error:
                        raise IllegalActionError(f"opponent or partner: {error}") from None
                    has_played = True
        self._has_reset = True
        if self.render_mode == "human":
            self.render()


@jit
def _advance_seeds(seeds: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Replace each of `seeds[rows]` by its successor, and return those."""
    new_seeds = np.empty(len(rows), np.int64)
    for index, row in enumerate(rows):
        new_seeds[index] = seeds[row] = derive_seed(seeds[row], _NEXT_SEED_INDEX)
    return new_seeds
