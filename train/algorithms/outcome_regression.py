"""Trains the outcome head on the results of greedy self-play, with the policy frozen."""

from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from spades_agents.neural.network import MASKED_LOGIT
from spades_agents.neural.outcome_head import OutcomeParts, split_outcomes
from spades_env.engine.state import GAME_STATE, NIL_TRICKS_CONTRACT
from spades_env.jit.launch import view_field
from spades_train.config import SELF
from spades_train.models.equity import encode_scores
from spades_train.models.learner import Learner
from spades_train.rollout.stepping import play_hands, seat_learner_everywhere
from spades_train.state import Metrics

STATE_SAMPLE_RATE = 0.25  # A hand's decisions share one result, so more of them add little.
BRANCH_RATE = 0.2  # Of the sampled decisions, those in which another action is played out too.
MIN_MINIBATCH_COUNT = 32
MAX_MINIBATCH_HANDS = 1024  # A GPU's large batches would otherwise leave the head too few steps.
TRICK_LOSS_WEIGHT = 4
_BRANCH_TEMPERATURE, _MAX_BRANCH_GAP = 4, 12  # In logits: implausible actions get fewer branches.


def train_outcome_head(
    learner: Learner, games: Tensor, learning_rate: float, rng: np.random.Generator
) -> Metrics:
    """Play one hand of each of `games` in place, and fit the head to the results.

    Some decisions are replayed with an action that the policy rejects, on the same deal, so that
    the head learns what those lead to.
    """
    generator = learner.device.create_generator(rng)
    game_indices, states, actions, logits = _play_and_sample(learner, games, rng, generator)
    branch_rows, branch_actions = _sample_branches(logits, actions, generator)
    branches = states[branch_rows]
    policies = {SELF: partial(learner.select_greedy_actions, branches)}
    play_hands(
        branches, seat_learner_everywhere(branches), policies, 0, rng, first_actions=branch_actions
    )
    finals = torch.cat([games[game_indices], branches])
    states, actions = torch.cat([states, states[branch_rows]]), torch.cat([actions, branch_actions])

    targets, nil_mask = compute_outcome_targets(learner, states, finals)
    order = torch.randperm(len(states), generator=generator, device=states.device)
    losses = []
    for rows in order.tensor_split(max(len(games) // MAX_MINIBATCH_HANDS, MIN_MINIBATCH_COUNT)):
        all_logits = learner.compute_outcome_logits(learner.compute_features(states, rows))
        predicted = split_outcomes(all_logits[torch.arange(len(rows)).to(rows), actions[rows]])
        loss = _compute_loss(predicted, split_outcomes(targets[rows]), nil_mask[rows])
        learner.apply_gradients(loss / max(len(rows), 1), outcomes=learning_rate)
        losses.append(loss.detach())
    learner.policy.outcome_head.hand_count += len(games)
    return {"learning/outcome_loss": (torch.stack(losses).sum().item(), len(states))}


@torch.no_grad()
def compute_outcome_targets(
    learner: Learner, states: Tensor, finals: Tensor
) -> tuple[Tensor, Tensor]:
    """Describe each of the scored hands `finals` from the seat on turn in its earlier state.

    Returns:
        The targets, for `split_outcomes`, and a mask of the Nils that were undecided in `states`.
    """
    rules = learner.policy.rules
    turns = view_field(states, GAME_STATE, "table.turn").long()[:, None]
    seats = (turns + torch.arange(rules.players, device=turns.device)) % rules.players
    bids, tricks, earlier_tricks = (
        view_field(games, GAME_STATE, f"table.{name}").gather(1, seats).float()
        for games, name in ((finals, "bids"), (finals, "tricks"), (states, "tricks"))
    )
    nil_mode = view_field(finals, GAME_STATE, "table.rules.failed_nil_tricks")[:, None]
    surplus = tricks * ((bids > 0) | (nil_mode == NIL_TRICKS_CONTRACT)) - bids
    is_set = surplus.unflatten(1, (-1, rules.sides)).sum(1) < 0
    new_tricks = tricks - earlier_tricks
    # The equity after the hand has the mean of the game's result, with less variance.
    equity = learner.equity(encode_scores(finals, rules)).softmax(1)
    targets = OutcomeParts(
        win=equity.gather(1, turns % rules.sides),
        contract=~is_set[:, :1],
        opponent_set=is_set[:, 1:].any(1, keepdim=True),
        nils=tricks == 0,
        tricks=new_tricks / new_tricks.sum(1, keepdim=True),
    )
    return torch.cat([part.float() for part in targets], 1), (bids == 0) & (earlier_tricks == 0)


def _compute_loss(logits: OutcomeParts, targets: OutcomeParts, nil_mask: Tensor) -> Tensor:
    """Return the sum of the cross-entropies."""
    events, results = torch.cat(logits[:4], 1), torch.cat(targets[:4], 1)
    weights = torch.cat([torch.ones_like(results[:, :3]), nil_mask], 1)
    trick_loss = -(targets.tricks * logits.tricks.log_softmax(1)).sum()
    event_loss = binary_cross_entropy_with_logits(events, results, weights, reduction="sum")
    return event_loss + TRICK_LOSS_WEIGHT * trick_loss


@torch.no_grad()
def _play_and_sample(
    learner: Learner, games: Tensor, rng: np.random.Generator, generator: torch.Generator
) -> list[Tensor]:
    """Return the game's index, the state, the action and the logits of a sample of decisions."""
    samples = []

    def select_actions(rows: Tensor) -> Tensor:
        logits = learner.compute_logits(learner.compute_features(games, rows))
        uniforms = torch.rand(len(rows), generator=generator, device=rows.device)
        actions, kept = logits.argmax(1), (uniforms < STATE_SAMPLE_RATE).nonzero()[:, 0]
        samples.append((rows[kept], games[rows[kept]], actions[kept], logits[kept]))
        return actions

    play_hands(
        games, seat_learner_everywhere(games), {SELF: select_actions}, 0, rng, skip_forced=False
    )
    return [torch.cat(tensors) for tensors in zip(*samples, strict=True)]


def _sample_branches(
    logits: Tensor, actions: Tensor, generator: torch.Generator
) -> tuple[Tensor, Tensor]:
    """Return some of the rows that have an option other than `actions`, and one such option."""
    gaps = logits.amax(1, keepdim=True) - logits
    weights = (-gaps.clamp(max=_MAX_BRANCH_GAP) / _BRANCH_TEMPERATURE).exp()
    weights = (weights * (logits > MASKED_LOGIT)).scatter(1, actions[:, None], 0)
    uniforms = torch.rand(len(logits), generator=generator, device=logits.device)
    rows = ((uniforms < BRANCH_RATE) & weights.any(1)).nonzero()[:, 0]
    return rows, weights[rows].multinomial(1, generator=generator)[:, 0]
