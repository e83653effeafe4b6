"""Predicts how the hand and the game end after an action, if the policy plays every seat."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from spades_agents.neural.global_features import HandProgress
from spades_agents.neural.layers import OutputHead, ResidualBlock
from spades_env.engine.actions import BLIND_NIL, NIL

_GAP_SCALES = (0.5, 1, 2, 4, 8, 16, 32, 64)  # Each input saturates at this gap between logits.


class OutcomeParts(NamedTuple):
    """The parts of the last axis of outcomes, or of their logits. Seats count from the actor."""

    win: Tensor  # (..., 1): the actor's side wins the game
    contract: Tensor  # (..., 1): it makes its contract
    opponent_set: Tensor  # (..., 1): another side misses its contract
    nils: Tensor  # (..., seat_count): the seat makes its Nil
    tricks: Tensor  # (..., seat_count): its tricks. The logits are of its share of those left.


def split_outcomes(outcomes: Tensor) -> OutcomeParts:
    seat_count = (outcomes.shape[-1] - 3) // 2
    return OutcomeParts(*outcomes.split([1, 1, 1, seat_count, seat_count], -1))


class OutcomeHead(nn.Module):
    """Reads the policy's activations, which it does not change.

    Attributes:
        hand_count: The hands that it has learnt from since the policy last changed. At 0 its
            predictions are meaningless.
    """

    hand_count: Tensor
    gap_scales: Tensor

    def __init__(
        self, table_size: int, bid_size: int, card_size: int, width: int, seat_count: int
    ) -> None:
        super().__init__()
        self.table_in = nn.Linear(table_size, width)
        self.bid_in = nn.Linear(bid_size + len(_GAP_SCALES), width)
        self.card_in = nn.Linear(card_size + len(_GAP_SCALES), width)
        self.blocks = nn.Sequential(ResidualBlock(width), ResidualBlock(width))
        self.out = OutputHead(width, 3 + 2 * seat_count)
        self.register_buffer("hand_count", torch.tensor(0))
        self.register_buffer("gap_scales", torch.tensor(_GAP_SCALES), persistent=False)

    def forward(self, table: Tensor, option: Tensor, gap: Tensor, is_card: bool) -> Tensor:
        """Return the outcome logits of a batch of options, of shape (option_count, output_count).

        Args:
            table: The encoded table columns of each option's decision.
            option: The policy's activations for each option.
            gap: By how much its logit is below the decision's highest. Entropy regularisation makes
                that proportional to the loss in utility, so the predictions agree with the policy.
            is_card: Whether the options are cards.
        """
        inputs = torch.cat([option, (gap[:, None] / self.gap_scales).clamp(max=1)], 1)
        hidden = self.table_in(table) + (self.card_in if is_card else self.bid_in)(inputs)
        return self.out(self.blocks(hidden.relu()))


def convert_outcome_logits(logits: Tensor, hand: HandProgress) -> Tensor:
    """Turn logits of shape (batch, action_count, output_count) into outcomes of that shape.

    What the tricks so far have decided is exactly 0 or 1. A seat without a Nil has 0.
    """
    win, contract, opponent_set, nils, tricks = split_outcomes(logits)
    has_all_bids = hand.has_bid.amin(0)
    is_made = has_all_bids * (hand.tricks_needed <= 0)
    is_set = has_all_bids * (hand.tricks_needed > hand.tricks_left)

    def clamp_probability(event_logits: Tensor, is_certain: Tensor, is_excluded: Tensor) -> Tensor:
        lower, upper = is_certain[:, None, None], 1 - is_excluded[:, None, None]
        return event_logits.sigmoid().maximum(lower).minimum(upper)

    actions = torch.arange(logits.shape[1], device=logits.device)[:, None]
    is_actor = torch.arange(nils.shape[2], device=logits.device) == 0
    bids_nil = ((actions == NIL) | (actions == BLIND_NIL)) & is_actor
    parts = OutcomeParts(
        win.sigmoid(),
        clamp_probability(contract, is_made[0], is_set[0]),
        clamp_probability(opponent_set, is_set[1:].amax(0), is_made[1:].amin(0)),
        nils.sigmoid() * hand.is_nil_intact.T[:, None].maximum(bids_nil.float()),
        hand.tricks.T[:, None] + hand.tricks_left[:, None, None] * tricks.softmax(2),
    )
    return torch.cat(parts, 2)
