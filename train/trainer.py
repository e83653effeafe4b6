"""One iteration of training at a time: behaviour cloning, then self-play, then the outcome head."""

from collections.abc import Mapping
from dataclasses import replace
from math import inf

import numpy as np
import torch
from torch import Tensor

from spades_env.engine.prng import draw_seed
from spades_env.jit.launch import launch_kernel
from spades_train.algorithms import behaviour_cloning
from spades_train.algorithms.equity_td import play_out_games, train_equity
from spades_train.algorithms.outcome_regression import train_outcome_head
from spades_train.algorithms.ppo import train_ppo
from spades_train.config import SELF, Config
from spades_train.cuda_check import check_kernels
from spades_train.distributed.device import Device
from spades_train.distributed.process_group import ProcessGroup
from spades_train.inputs import RecordedDecisions
from spades_train.models.learner import Learner
from spades_train.rollout.agent_policies import AgentPolicy
from spades_train.rollout.collector import RolloutCollector
from spades_train.rollout.demonstrations import (
    RecordSampler,
    collect_demonstrations,
    select_normal_actions,
)
from spades_train.rollout.evaluation import evaluate_policy
from spades_train.rollout.game_batch import GameBatch
from spades_train.rollout.mistake_states import sample_mistake_batch, start_mistake_search
from spades_train.rollout.opponent_pool import OpponentPool
from spades_train.rollout.start_states import (
    sample_bidding_states,
    sample_endgame_states,
    seat_learner_on_turn,
)
from spades_train.schedules import Hyperparameters, compute_hyperparameters
from spades_train.state import (
    Metrics,
    Tensors,
    TrainingProgress,
    TrainingState,
    add_prefixes,
    strip_prefix,
)

MAX_CRITIC_WARMUP_FRACTION = 0.2  # Of the budget.


class Trainer:
    """One worker's part of a run. Every worker must call the same methods in the same order.

    Each iteration seeds its RNG from (config.seed, rank, iteration), so no RNG state is saved. The
    caller keeps the time in `progress`.

    Args:
        config: The run's config.
        device: This worker's device.
        group: The group of all workers.
        agent_policies: One for each name of `list_agent_names`.
        decisions: Those of `imitation.records`, unless imitation is over.
    """

    def __init__(
        self,
        config: Config,
        device: Device,
        group: ProcessGroup,
        agent_policies: Mapping[str, AgentPolicy] | None = None,
        decisions: RecordedDecisions | None = None,
    ) -> None:
        agent_policies, batch_hands = agent_policies or {}, config.algorithm.batch_hands
        self.config, self.device, self.group = config, device, group
        self.progress = TrainingProgress()
        self.learner = Learner(config, device, group)
        self.game_batch = GameBatch(config, batch_hands, device.torch_device)
        self.opponent_pool = OpponentPool(config.games, self.learner, agent_policies)
        self._teacher = agent_policies.get(config.imitation.teacher, select_normal_actions)
        self._records = RecordSampler(decisions, batch_hands, config.seed) if decisions else None

    @property
    def budget_fraction(self) -> float:
        """The spent part of the budget. With `imitation.only`, the completed part of imitation."""
        if self.config.imitation.only:
            return self._compute_imitation_fraction()
        return self.config.budget.compute_fraction(self.progress.seconds, self.progress.hand_count)

    @property
    def is_finished(self) -> bool:
        """Whether the budget is spent and there is a model: a finished clone or an updated one."""
        progress = self.progress
        if progress.self_play_start is None:
            has_model = self.config.has_imitation and self._compute_imitation_fraction() >= 1
        else:
            is_updated = progress.iteration > progress.warmup_start_iteration + 1
            has_model = (
                self.config.has_imitation or is_updated or self.learner.policy.predicts_outcomes
            )
        return self.budget_fraction >= 1 and has_model

    def check_kernels(self) -> None:
        """On CUDA, raise a `SpadesError` unless the kernels give the same games as on the CPU."""
        if self.device.torch_device.type == "cuda":
            check_kernels(self.config, self.device.torch_device)

    def run_iteration(self) -> Metrics:
        """Play one hand of every game, and learn from it."""
        progress = self.progress
        rng = np.random.default_rng([self.config.seed, self.group.rank, progress.iteration])
        games = self.game_batch.deal_hands(rng)
        dealt = games.clone()
        if progress.self_play_start is None and self._compute_imitation_fraction() >= 1:
            progress.self_play_start = self.budget_fraction
            progress.warmup_start_iteration = progress.iteration + 1
            behaviour_cloning.scale_logits(self.learner.policy)
        is_symmetric = games.new_ones(len(games), dtype=torch.bool)
        if progress.self_play_start is None:
            metrics = self._run_imitation(games, rng)
        elif (learning_rate := self._compute_outcome_learning_rate()) > 0:
            metrics = train_outcome_head(self.learner, games, learning_rate, rng)
        else:
            metrics = self._run_self_play(games, rng) | self.game_batch.compute_metrics(games)
            is_symmetric = (self.game_batch.get_seating() == SELF).all(1)
        train_equity(self.learner, dealt, games, is_symmetric, self.budget_fraction)

        self.game_batch.record_results(games)
        progress.iteration += 1
        progress.hand_count += len(games) * self.group.world_size
        return metrics

    def evaluate_policy(self) -> Metrics:
        """Play this worker's share of the evaluation games, on new deals."""
        seed = self.config.seed + self.progress.hand_count
        return evaluate_policy(self.learner.policy, seed, self.group.rank, self.group.world_size)

    def start_fine_tuning(self, policy_weights: Tensors) -> None:
        """Skip imitation, and freeze the policy while the new critic warms up."""
        self.learner.policy.load_state_dict(policy_weights)
        self.progress.self_play_start = 0.0
        self.progress.warmup_start_iteration = self.config.algorithm.critic_warmup_iterations

    def gather_state(self) -> TrainingState:
        """Return the state of all workers. Its tensors are valid until the next iteration."""
        groups = {"learner": self.learner.state_dict(), "past": self.opponent_pool.state_dict()}
        for rank, tensors in enumerate(self.group.all_gather_tensors(self.game_batch.state_dict())):
            groups[f"tables{rank}"] = tensors
        return TrainingState(add_prefixes(groups), replace(self.progress), self.config)

    def load_state(self, state: TrainingState) -> None:
        self.progress = progress = replace(state.progress)
        if progress.self_play_start:  # It is a fraction of the saved budget, which may differ.
            saved = state.config.budget.compute_fraction(progress.seconds, progress.hand_count)
            progress.self_play_start *= self.budget_fraction / saved
        self.learner.load_state_dict(strip_prefix("learner", state.tensors))
        self.opponent_pool.load_state_dict(strip_prefix("past", state.tensors))
        self.game_batch.load_state_dict(strip_prefix(f"tables{self.group.rank}", state.tensors))

    @property
    def _self_play_end(self) -> float:
        """The fraction of the budget at which the outcome phase begins."""
        return 1 - self.config.outcomes.budget_fraction if self.config.network.outcome_width else 1

    def _compute_outcome_learning_rate(self) -> float:
        """Return the outcome head's learning rate, or 0 outside its phase."""
        spent, start = self.budget_fraction, self._self_play_end
        if not start <= spent < 1:
            return 0
        # A short run may reach the phase only near its end.
        factor = (1 - spent) / (1 - start) if self.learner.policy.predicts_outcomes else 1
        return self.config.outcomes.learning_rate * factor

    def _compute_imitation_fraction(self, iteration_offset: int = 0) -> float:
        """Return the completed part of imitation, which depends on hands and never on time."""
        length = min(self.config.imitation.hands, self.progress.imitation_hand_count or inf)
        iteration = self.progress.iteration + iteration_offset
        return min(iteration * self.config.algorithm.batch_hands / length, 1) if length else 1

    def _run_imitation(self, games: Tensor, rng: np.random.Generator) -> Metrics:
        progress, config = self.progress, self.config.imitation
        fractions = self._compute_imitation_fraction(), self._compute_imitation_fraction(1)
        learner, generator = self.learner, self.device.create_generator(rng)
        if self._records:
            batch_index = progress.iteration * self.group.world_size + self.group.rank
            demonstrations = self._records.sample_batch(learner, batch_index, generator)
            launch_kernel(play_out_games, games)  # The equity model needs scored hands.
        else:
            demonstrations = collect_demonstrations(learner, games, self._teacher, rng, generator)
        metrics = behaviour_cloning.train_behaviour_cloning(
            learner, demonstrations, len(games), config.learning_rate, fractions, generator
        )
        counts = torch.tensor([metrics[name] for name in behaviour_cloning.AGREEMENT_METRICS])
        self.group.all_reduce_mean([counts])
        agrees = (counts[:, 0] >= config.agreement * counts[:, 1]).all()
        if agrees and not progress.imitation_hand_count:  # The learning rate's decay begins now.
            hand_count = (progress.iteration + 1) * len(games)
            progress.imitation_hand_count = int(hand_count / (1 - behaviour_cloning.DECAY_FRACTION))
        return metrics

    def _run_self_play(self, games: Tensor, rng: np.random.Generator) -> Metrics:
        config, seating = self.config.algorithm, self.game_batch.get_seating()
        fraction, current = self._advance_schedules()
        action_count = self.learner.policy.features.layout.action_count
        search = start_mistake_search(games, self.config, action_count, rng)
        endgames = sample_endgame_states(
            games,
            int(config.endgame_start_ratio * len(games)),
            config.endgame_tricks,
            self.config.games.random_action_probability,
            draw_seed(rng),
        )
        start_count = int(config.bidding_start_ratio * len(games))
        starts = torch.cat([endgames, sample_bidding_states(games, start_count, draw_seed(rng))])
        all_games = torch.cat([games, starts])
        seating = torch.cat([seating, seat_learner_on_turn(seating, starts)])
        policies = self.opponent_pool.sample_policies(all_games, fraction, rng)
        collector = RolloutCollector(self.learner, all_games, seating, self.config, current, rng)
        start_utilities = collector.compute_utilities()
        buffer = collector.collect_rollout(policies)
        returns = (collector.compute_utilities() - start_utilities)[: len(games), 0]
        games[:] = all_games[: len(games)]
        if self.config.network.outcome_width:
            self.learner.policy.outcome_head.hand_count.zero_()
        mistake_batch = sample_mistake_batch(
            self.learner, search.result(), config.mistake_hands, rng
        )
        metrics = train_ppo(self.learner, buffer, mistake_batch, config, current, rng)
        return metrics | {"play/return": (returns.sum().item(), len(returns))}

    def _advance_schedules(self) -> tuple[float, Hyperparameters]:
        """Return the completed part of self-play, and the hyperparameters of this iteration."""
        progress, spent = self.progress, self.budget_fraction
        if not self.config.has_imitation and spent >= MAX_CRITIC_WARMUP_FRACTION:
            latest_start = progress.iteration - 1
            progress.warmup_start_iteration = min(progress.warmup_start_iteration, latest_start)
        start = progress.self_play_start or 0
        # Past the budget there is only the one update that `is_finished` requires.
        end = self._self_play_end
        fraction = max(spent - start, 0) / (end - start) if start < end > spent else 0
        warmup_step = progress.iteration - progress.warmup_start_iteration
        algorithm, hand_count = self.config.algorithm, progress.hand_count
        return fraction, compute_hyperparameters(algorithm, fraction, warmup_step, hand_count)
