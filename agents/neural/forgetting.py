"""Removes from an observation what a casual player forgets or ignores."""

import torch
from torch import Tensor, nn

from spades_env.engine.cards import BIG_JOKER, LITTLE_JOKER, TWO_OF_SPADES
from spades_env.observation import HOUSE_RULE_FLAGS, Layout, get_card_slot

_MEMORY_SPAN = 3.0  # The mean number of tricks for which strength 0.5 remembers a low card.
_SPAN_FACTORS = (1.0,) * 8 + (1.25, 1.5, 2.0, 3.0, 4.0)  # By rank, from the two to the ace.
_IGNORED_FIELDS = (("scores", "tiebreak"), ("bags", "bag_penalty"))
_HASH_MODULUS = 4096  # A power of two whose square is at most 2**24, so float32 is exact.
_HASH_MULTIPLIERS = (1, 1557, 2731)  # Odd. One for the span, and one for each of `_IGNORED_FIELDS`.
_UNATTRIBUTED_ORDER = 2.0  # A value of the field `order` that leads no trick.


class ForgettingLayer(nn.Module):
    """Maps an observation to the one that a weaker player acts on. It has no parameters.

    Its draws are a hash of the seat's cards, held or played, so they are constant through a hand.
    """

    card_hashes: Tensor  # (card_count,)
    hash_multipliers: Tensor  # (draw_count,)
    span_factors: Tensor  # (card_count,)
    rule_span_factors: Tensor  # (flag_count, card_count): added for each house rule in force
    ignored_masks: Tensor  # (len(_IGNORED_FIELDS), observation_size)

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.fields, card_count = layout.fields, layout.card_count
        self.card_count, self.seat_count = card_count, layout.fields["seat"].shape[0]
        rule_span_factors = torch.zeros(len(HOUSE_RULE_FLAGS), card_count)
        top_cards = {"deuce_high": [TWO_OF_SPADES], "jokers": [LITTLE_JOKER, BIG_JOKER]}
        for name, cards in top_cards.items():
            slots = [int(get_card_slot(card, card_count)) for card in cards]
            rule_span_factors[HOUSE_RULE_FLAGS.index(name), slots] = _SPAN_FACTORS[-1] - 1
        ignored_masks = torch.zeros(len(_IGNORED_FIELDS), layout.size)
        for mask, names in zip(ignored_masks, _IGNORED_FIELDS, strict=True):
            for name in names:
                layout.split(mask)[name].fill_(1)
        buffers = {
            "card_hashes": [pow(3, slot + 8, 4093) for slot in range(card_count)],
            "hash_multipliers": [value / _HASH_MODULUS for value in _HASH_MULTIPLIERS],
            "span_factors": [_SPAN_FACTORS[slot % 13] for slot in range(card_count)],
            "rule_span_factors": rule_span_factors,
            "ignored_masks": ignored_masks,
        }
        for name, values in buffers.items():
            self.register_buffer(name, torch.as_tensor(values).float(), persistent=False)

    def forward(self, observation: Tensor, strength: Tensor) -> Tensor:
        """Map shapes (batch, observation_size) and (batch,) to the former. 1 changes nothing."""
        strength = strength[:, None]
        hand, order = self._get_field(observation, "hand"), self._get_field(observation, "order")
        played_start, order_start = self.fields["played"].start, self.fields["order"].start
        played = observation[:, played_start:order_start]
        own_cards, weakness = hand + played[:, : self.card_count], 1 - strength
        hashes = (own_cards * self.card_hashes).sum(1, keepdim=True) / _HASH_MODULUS
        draws = _get_fraction(_get_fraction(hashes) * _HASH_MODULUS * self.hash_multipliers)

        # A seat that has not seen its cards keeps the score, which decides on a Blind Nil.
        is_ignored = (draws[:, 1:] < weakness).float() * hand.amax(1, keepdim=True)
        observation = observation * (1 - is_ignored @ self.ignored_masks)

        # The current trick has age 0. Who played what is forgotten a whole trick at a time, since
        # a partial trick would show false voids. A high card stays known as played for longer.
        trick_count = self._get_field(observation, "tricks").sum(1, keepdim=True)
        ages = (trick_count - ((order - 0.5) / self.seat_count).floor()) * weakness
        span = (draws[:, :1] + 0.5) * _MEMORY_SPAN * strength
        factors = self._get_field(observation, "house_rules") @ self.rule_span_factors
        is_recent = (ages <= span).float()
        is_known = (ages <= span * (factors + self.span_factors)).float()
        is_unattributed = order.clamp(max=1) * (is_known - is_recent)
        order = order * is_recent + is_unattributed * _UNATTRIBUTED_ORDER
        played = played * torch.cat([is_recent] * self.seat_count, 1)
        return torch.cat([hand, played, order, observation[:, self.fields["trick"].start :]], 1)

    def _get_field(self, observation: Tensor, name: str) -> Tensor:
        start, (size,), _, _ = self.fields[name]
        return observation[:, start : start + size]


def _get_fraction(values: Tensor) -> Tensor:
    return values - values.floor()
