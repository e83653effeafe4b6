"""The scores and scoring settings of an observation, and the scores that a hand would give.

This is the engine's scoring in torch, so that it is part of the ONNX graph.
"""

from functools import reduce
from typing import NamedTuple, Self

import torch
from torch import Tensor

from spades_env.engine.scoring import BIG_CONTRACT, BIG_CONTRACT_POINTS, TRICK_POINTS
from spades_env.observation import HOUSE_RULE_FLAGS, SCORING_NUMBERS
from spades_env.rules import Rules


class Stakes(NamedTuple):
    """Float tensors that broadcast to shape (side_count, batch). Side 0 is the observer's."""

    scores: Tensor
    bags: Tensor
    contracts: Tensor
    nil_totals: Tensor
    """The points of the side's Nils, if those that are intact succeed."""
    later_bidders: Tensor
    """The side's seats that have not bid, without the observer."""
    sure_tricks: Tensor
    """The tricks that the observer's spades win against any play."""
    target: Tensor
    tiebreak: Tensor
    losing_score: Tensor
    nil_points: Tensor
    blind_nil_points: Tensor
    bag_limit: Tensor
    bag_penalty_points: Tensor
    """0 without `bag_penalty`."""
    double_nil: Tensor
    ten_for_two_hundred: Tensor
    boston_wins: Tensor

    def stack_batch_first(self) -> Tensor:
        """Return shape (batch, field_count, side_count)."""
        return torch.stack([field.expand_as(self.scores) for field in self]).permute(2, 0, 1)

    @classmethod
    def from_stacked(cls, stacked: Tensor) -> Self:
        """Invert `stack_batch_first`."""
        return cls(*stacked.permute(1, 2, 0).contiguous().unbind())

    def project_made(self, overtricks: Tensor) -> Tensor:
        """Return the scores if each side makes its contract, with `overtricks` bags."""
        is_big = self.ten_for_two_hundred * (self.contracts - (BIG_CONTRACT - 1)).clamp(0, 1)
        points = TRICK_POINTS * self.contracts * (1 - is_big) + BIG_CONTRACT_POINTS * is_big
        penalty_count = ((self.bags + overtricks + 0.5) / self.bag_limit).floor()
        penalty = self.bag_penalty_points * penalty_count
        return self.scores + self.nil_totals + points + overtricks - penalty

    def project_set(self) -> Tensor:
        """Return the scores if each side misses its contract."""
        return self.scores + self.nil_totals - TRICK_POINTS * self.contracts


def read_settings(fields: dict[str, Tensor]) -> dict[str, Tensor]:
    """Return the target, the house rule flags and the scoring settings, each of shape (batch,).

    A scoring setting has its default if its field is absent or zero.
    """
    target = decode_digits(fields["target"])
    settings = dict(zip(HOUSE_RULE_FLAGS, fields["house_rules"].unbind(), strict=True))
    defaults = {name: float(Rules.model_fields[name].default) for name in SCORING_NUMBERS}
    if "scoring" in fields:
        numbers = decode_digits(fields["scoring"]).unbind()
        for name, number in zip(SCORING_NUMBERS, numbers, strict=True):
            settings[name] = torch.where(number == 0, defaults[name], number)
    else:
        settings |= {name: torch.full_like(target, value) for name, value in defaults.items()}
    for name in ("failed_nil_tricks", "spade_lead"):
        settings[name] = fields[name][0] if name in fields else torch.zeros_like(target)
    return settings | {"target": target}


def decode_digits(digits: Tensor) -> Tensor:
    """Horner's rule, which needs no tensor of powers: a CUDA graph cannot copy from the host."""
    return reduce(lambda high, low: low.add(high, alpha=10), reversed(digits.unbind(-2)))


def to_tens(points: Tensor) -> Tensor:
    """Divide by 10 and round up, so that the result is positive exactly if `points` is."""
    return ((points - 0.5) / 10).ceil().clamp(-100, 100)
