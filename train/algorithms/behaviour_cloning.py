"""Behaviour cloning, the first phase of training."""

from math import ceil

import numpy as np
import torch

from spades_agents.neural.network import Network
from spades_env.engine.actions import LOOK
from spades_env.engine.state import Phase
from spades_train.models.learner import Learner
from spades_train.rollout.demonstrations import Demonstrations
from spades_train.state import Metrics

HANDS_PER_UPDATE = 56
DECAY_FRACTION = 0.4  # The learning rate falls linearly to 0 over this last part of the phase.
_LOGIT_SCALES = {"bid_out": 0.5, "bid_score": 0.5, "card_out": 0.35, "logit_scale": 0.4}
AGREEMENT_METRICS = ("learning/bid_agreement", "learning/card_agreement")


def train_behaviour_cloning(
    learner: Learner,
    demonstrations: Demonstrations,
    hand_count: int,
    learning_rate: float,
    progress: tuple[float, float],
    generator: torch.Generator,
) -> Metrics:
    """Fit the policy to the actions of `demonstrations`, in one epoch.

    Args:
        learner: Holds the policy and its optimisers.
        demonstrations: The decisions and their actions.
        hand_count: The number of hands that they come from, which sets the number of updates.
        learning_rate: The rate before the decay.
        progress: The completed fraction of the phase before and after this batch.
        generator: Source of the minibatch order.

    Returns:
        The loss and the `AGREEMENT_METRICS`. Each decision is scored before it is trained on, so
        they measure held-out performance, until a record's decisions recur.
    """
    features, actions, phases = demonstrations
    stand_ins = learner.policy.features.find_stand_ins(features, ~features.options)
    labels = stand_ins.gather(1, actions[:, None])[:, 0]
    has_choice = features.options.sum(1) > 1
    order = torch.randperm(len(actions), generator=generator, device=actions.device)
    minibatches = order[has_choice[order]].tensor_split(ceil(hand_count / HANDS_PER_UPDATE))

    agrees, total_loss = torch.zeros_like(has_choice), 0.0
    fractions = np.linspace(*progress, len(minibatches), endpoint=False)
    for rows, fraction in zip(minibatches, fractions.tolist(), strict=True):
        logits = learner.compute_logits(features.select_rows(rows))
        loss = torch.nn.functional.cross_entropy(logits, labels[rows], reduction="sum")
        rate = learning_rate * min((1 - fraction) / DECAY_FRACTION, 1)
        learner.apply_gradients(loss / max(len(rows), 1), bidder=rate, bid_scorer=rate, player=rate)
        agrees[rows] = logits.argmax(1) == labels[rows]
        total_loss += loss.item()

    # The choice to look, the draw and the pass are learnt too, but would inflate the agreement.
    is_bid = (phases == Phase.BIDDING) & ~features.options[:, LOOK]
    metrics = {"learning/imitation_loss": (total_loss, float(has_choice.sum()))}
    for name, mask in zip(AGREEMENT_METRICS, (is_bid, phases == Phase.PLAYING), strict=True):
        metrics[name] = (float((agrees & mask).sum()), float((has_choice & mask).sum()))
    return metrics


@torch.no_grad()
def scale_logits(network: Network) -> None:
    """Shrink the logits, since a clone's entropy is too low to explore. The argmax is unchanged."""
    for name, weight in network.named_parameters():
        weight.mul_(_LOGIT_SCALES.get(name.partition(".")[0], 1))
