"""The decisions that behaviour cloning learns from: a teacher's, or those of recorded games."""

from math import ceil
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from spades_agents.neural.features import Features
from spades_env.engine.state import GAME_STATE, INFORMATION_STATE, Phase
from spades_env.jit.launch import launch_kernel, to_records, view_field
from spades_train.config import SELF
from spades_train.inputs import RecordedDecisions
from spades_train.models.learner import Learner
from spades_train.rollout.agent_policies import AgentPolicy
from spades_train.rollout.buffer import concatenate_rows
from spades_train.rollout.stepping import play_hands, seat_learner_everywhere, write_teacher_actions

CARD_SAMPLE_RATE = 0.2  # Bids are few and matter most, so all of them are kept.


class Demonstrations(NamedTuple):
    """A row for each decision, on the learner's device."""

    features: Features
    actions: Tensor  # (rows,)
    phases: Tensor  # (rows,)


def select_normal_actions(games: Tensor, _: np.random.Generator, rows: Tensor) -> Tensor:
    """The `AgentPolicy` of the default teacher, which a kernel plays."""
    actions = torch.empty_like(rows)
    launch_kernel(write_teacher_actions, games[rows], actions)
    return actions


def collect_demonstrations(
    learner: Learner,
    games: Tensor,
    teacher: AgentPolicy,
    rng: np.random.Generator,
    generator: torch.Generator,
) -> Demonstrations:
    """Let `teacher` play one hand of each of `games` in place. Return a sample of its decisions."""
    sampled_states, sampled_actions = [games[:0]], [games.new_zeros(0, dtype=torch.int64)]

    def demonstrate_actions(rows: Tensor) -> Tensor:
        states, actions = games[rows], teacher(games, rng, rows)
        sampled = _sample_rows(view_field(states, GAME_STATE, "table.phase"), generator)
        sampled_states.append(states[sampled])
        sampled_actions.append(actions[sampled])
        return actions

    play_hands(games, seat_learner_everywhere(games), {SELF: demonstrate_actions}, 0, rng)
    states = torch.cat(sampled_states)
    chunks = torch.arange(len(states), device=states.device).split(learner.device.chunk_size)
    features = concatenate_rows([learner.compute_features(states, rows) for rows in chunks])
    phases = view_field(states, GAME_STATE, "table.phase")
    return Demonstrations(features, torch.cat(sampled_actions), phases)


class RecordSampler:
    """Cycles through `decisions` in an order that `seed` fixes, in batches of `batch_hands` hands.

    A batch has as many decisions as that many hands have on average.
    """

    def __init__(self, decisions: RecordedDecisions, batch_hands: int, seed: int) -> None:
        self._decisions, decision_count = decisions, len(decisions.actions)
        self._order = torch.from_numpy(np.random.default_rng(seed).permutation(decision_count))
        self._batch_size = ceil(batch_hands * decision_count / int(decisions.hand_count))

    def sample_batch(
        self, learner: Learner, batch_index: int, generator: torch.Generator
    ) -> Demonstrations:
        """Return a sample of the decisions of the batch with this index."""
        (info_states, actions, _), device = self._decisions, learner.device.torch_device
        positions = batch_index * self._batch_size + torch.arange(self._batch_size)
        rows = self._order[positions % len(self._order)]
        phases = view_field(info_states, INFORMATION_STATE, "table.phase")[rows].to(device)
        sampled = _sample_rows(phases, generator)
        rows, layer, features = rows[sampled.cpu()], learner.policy.features, []
        for chunk in rows.split(learner.device.chunk_size):
            arrays = layer.layout.encode(to_records(info_states[chunk], INFORMATION_STATE))
            features.append(layer(*(torch.from_numpy(array).to(device) for array in arrays)))
        return Demonstrations(concatenate_rows(features), actions[rows].to(device), phases[sampled])


def _sample_rows(phases: Tensor, generator: torch.Generator) -> Tensor:
    uniforms = torch.rand(len(phases), generator=generator, device=phases.device)
    return ((phases != Phase.PLAYING) | (uniforms < CARD_SAMPLE_RATE)).nonzero()[:, 0]
