"""Plays one hand of every game, then evaluates the candidate actions of the learner's decisions."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from spades_agents.neural.features import Features
from spades_env.engine.prng import draw_seed
from spades_env.engine.state import GAME_STATE
from spades_env.jit.launch import view_field
from spades_train.config import SELF, Config
from spades_train.models.equity import encode_scores
from spades_train.models.learner import Learner, require_finite
from spades_train.players import assign_critic_columns
from spades_train.rollout.action_values import evaluate_candidates
from spades_train.rollout.buffer import (
    Decisions,
    RolloutBuffer,
    ValueEstimates,
    compute_lambda_returns,
    concatenate_rows,
    find_bid_rows,
)
from spades_train.rollout.candidates import explore_bids, sample_candidates
from spades_train.rollout.stepping import RowPolicy, play_hands
from spades_train.schedules import Hyperparameters


class RolloutCollector:
    """Collects one rollout. Each step runs the policy once for all games in which it is on turn.

    Args:
        learner: Supplies the policy, the critic and the equity model.
        games: `GAME_STATE` records on the learner's device, which are played in place.
        seating: Indices into `list_players`, of shape (game_count, seat_count).
        config: Supplies the candidates' threshold, λ and the `noisy_` players' ε.
        current: Supplies the weights of the win probability and of determinized playouts.
        rng: Source of all sampling.
    """

    def __init__(
        self,
        learner: Learner,
        games: Tensor,
        seating: Tensor,
        config: Config,
        current: Hyperparameters,
        rng: np.random.Generator,
    ) -> None:
        self._learner, self._games, self._seating = learner, games, seating
        self._config, self._current, self._rng = config, current, rng
        self._features: list[Features] = []
        self._decisions: list[Decisions] = []
        self._states: list[Tensor] = []

    @torch.no_grad()
    def collect_rollout(self, policies: Mapping[int, RowPolicy]) -> RolloutBuffer:
        """Finish the hand of every game. `policies` are those of `play_hands`, but `SELF`."""
        games, start_utilities = self._games, self.compute_utilities()
        epsilon = self._config.games.random_action_probability
        play_hands(games, self._seating, {**policies, SELF: self._act}, epsilon, self._rng)
        if not self._decisions:  # Under some rules every action is forced.
            self._act(games.new_zeros(0, dtype=torch.int64))

        features, decisions = concatenate_rows(self._features), concatenate_rows(self._decisions)
        estimates = self._evaluate_candidates(decisions)
        final_utilities = self.compute_utilities()
        step_sizes = [len(states) for states in self._states]
        # Bids use λ = 1. Bootstrapping over a whole hand accumulates the critic's bias.
        bid_returns, card_returns = (
            compute_lambda_returns(decisions, estimates, step_sizes, final_utilities, trace_decay)
            for trace_decay in (1, self._config.algorithm.trace_decay)
        )
        returns = torch.where(find_bid_rows(features), bid_returns, card_returns)
        start_utilities = start_utilities[decisions.game_indices, decisions.sides]
        return RolloutBuffer(features, decisions, estimates, returns, start_utilities)

    def _act(self, rows: Tensor) -> Tensor:
        """Sample the learner's actions from its observations, and record the step."""
        features = self._learner.compute_features(self._games, rows)
        log_policy = self._learner.compute_logits(features).log_softmax(1)
        require_finite(log_policy.sum(), "the policy")
        config, rules, states = self._config.algorithm, self._config.rules, self._games[rows]
        sampling_policy = explore_bids(states, features, log_policy, config.bid_min_probability)
        actions, counts, weights = sample_candidates(
            sampling_policy, config.candidate_min_probability, draw_seed(self._rng)
        )

        # A single candidate has no advantage, so there is nothing to learn.
        kept = (counts > 1).nonzero()[:, 0]
        rows, states, *fields = (
            tensor.index_select(0, kept) for tensor in (rows, states, log_policy, weights, actions)
        )
        turns, play_counts = (
            view_field(states, GAME_STATE, f"table.{name}") for name in ("turn", "play_count")
        )
        sides, progress = (
            turns.long() % rules.sides,
            play_counts / (rules.players * rules.hand_size),
        )
        self._states.append(states)
        self._features.append(features.select_rows(kept))
        self._decisions.append(Decisions(rows, sides, progress, *fields))
        return actions

    def _evaluate_candidates(self, decisions: Decisions) -> ValueEstimates:
        learner, config, estimates = self._learner, self._config.algorithm, []
        columns = self._seating.new_tensor(assign_critic_columns(self._config.games))
        critic_seating = columns[self._seating[decisions.game_indices].long()]
        tensors = torch.cat(self._states), critic_seating, *decisions
        chunks = (tensor.split(learner.device.chunk_size) for tensor in tensors)
        for states, seating, *fields in zip(*chunks, strict=True):
            estimates.append(
                evaluate_candidates(
                    learner, states, seating, Decisions(*fields), config, self._current, self._rng
                )
            )
        return concatenate_rows(estimates)

    @torch.no_grad()
    def compute_utilities(self) -> Tensor:
        """Return the utility of each game's present scores, of shape (game_count, side_count)."""
        scores = encode_scores(self._games, self._config.rules)
        return self._learner.equity.compute_utility(scores, self._current.win_weight)
