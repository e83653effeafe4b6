"""The bids of a casual player, who counts honours and long spades."""

import torch
from torch import Tensor, nn

from spades_agents.neural.features import Features
from spades_agents.neural.stakes import Stakes
from spades_env.engine.actions import action_to_bid
from spades_env.engine.cards import SPADES
from spades_env.rules import Rules

_LENGTH_COLUMN, _HIGH_CARD_COLUMNS = 2, slice(4, 7)  # Of `Features.suits`.
_TOP_STRENGTH = 13  # A high card's column is this, less the unseen cards above it.
_HONOUR_STEP = 0.375  # A high card counts as one trick, less this for each unseen card above it.
_MIN_ERROR, _ERROR_RANGE = -0.25, 2  # In tricks. Uniform, and optimistic on average.
_ERROR_DRAW_SCALE = 64  # Selects the low bits of `random`, of which `random < x` is independent.
_MAX_DEVIATION = 2  # The most tricks by which the count may differ from the network's bid.
_EXCLUDED_SCORE = -100.0


class HonourCountBidder(nn.Module):
    """Replaces some of the network's bids by a count of the hand. It has no parameters."""

    action_bids: Tensor  # (action_count,): `NO_BID`, which is negative, if the action is no bid
    honour_weights: Tensor  # (4, 3): 1 for those of a suit's three highest cards that count

    def __init__(self, rules: Rules, action_count: int) -> None:
        super().__init__()
        self.hand_size = rules.hand_size
        # A card wins more often against fewer players. For two, the draw raises the count instead.
        self.scale = 0.9 if rules.players == 2 else 4 / rules.players
        buffers = {
            "action_bids": [action_to_bid(action) for action in range(action_count)],
            "honour_weights": [[1, 1, suit == SPADES] for suit in range(4)],
        }
        for name, values in buffers.items():
            self.register_buffer(name, torch.tensor(values).float(), persistent=False)

    def forward(
        self, action: Tensor, features: Features, strength: Tensor, random: Tensor
    ) -> Tensor:
        """Replace a bid with probability 1 − `strength`, and always one below the sure tricks.

        The replacement is the legal number bid nearest to the count. It is at least the sure
        tricks, and keeps the contract within `hand_size`. Every tensor has shape (batch,).
        """
        suits, stakes = features.suits.float(), features.stakes[:, :, 0]
        contract, sure_tricks = (
            stakes[:, Stakes._fields.index(name)] for name in ("contracts", "sure_tricks")
        )
        honours = (suits[:, :, _HIGH_CARD_COLUMNS] - _TOP_STRENGTH) * _HONOUR_STEP + 1
        long_spades = (suits[:, SPADES, _LENGTH_COLUMN] - self.hand_size // 4).clamp(min=0)
        count = (honours.clamp(min=0) * self.honour_weights).flatten(1).sum(1) + long_spades
        draw = random * _ERROR_DRAW_SCALE
        count = count * self.scale + (draw - draw.floor()) * _ERROR_RANGE + _MIN_ERROR
        bid = self.action_bids.index_select(0, action)
        count = bid + (count - bid).clamp(-_MAX_DEVIATION, _MAX_DEVIATION)
        count = count.maximum(sure_tricks).minimum(self.hand_size - contract)

        scores = -(self.action_bids - count[:, None]).abs()
        scores = torch.where(features.options & (self.action_bids > 0), scores, _EXCLUDED_SCORE)
        is_replaced = (random < 1 - strength) | (bid < sure_tricks)
        has_number_bid = scores.amax(1) > _EXCLUDED_SCORE
        return torch.where(is_replaced & has_number_bid, scores.argmax(1), action)
