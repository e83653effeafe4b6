"""The behaviour metrics: ratios of the event counts in `counters`."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from spades_agents.arena.behaviour.counters import COUNTS, count_behaviour_events
from spades_agents.arena.statistics import ClusteredCounts, Estimate


class MetricSpec(NamedTuple):
    """A metric: the ratio of two fields of `COUNTS`. It is a proportion, or else a mean."""

    label: str
    numerator: str
    denominator: str
    is_proportion: bool = True

    @property
    def pattern(self) -> str:
        """The `str.format` template of a value."""
        return "{:.1%}" if self.is_proportion else "{:.2f}"


METRICS = {
    "average_bid": MetricSpec("Average number bid", "tricks_bid", "number_bids", False),
    "average_tricks": MetricSpec("Tricks taken on it", "tricks_taken", "number_bids", False),
    "sets_suffered": MetricSpec("Own contract set", "sets_suffered", "contracts"),
    "sets_inflicted": MetricSpec("Opponents' contract set", "sets_inflicted", "opponent_contracts"),
    "bags_per_hand": MetricSpec("Bags a hand", "bags", "hands", False),
    "bag_penalties": MetricSpec("Hands with a bag penalty", "bag_penalties", "hands"),
    "nil_bid": MetricSpec("Nil bid", "nils", "open_bids"),
    "nil_made": MetricSpec("Nil made", "nils_made", "nils"),
    "blind_nil_bid": MetricSpec("Blind Nil bid if offered", "blind_nils", "blind_offers"),
    "blind_nil_made": MetricSpec("Blind Nil made", "blind_nils_made", "blind_nils"),
    "nil_covered": MetricSpec("Partner's Nil covered", "partner_nils_covered", "partner_nils"),
    "made_covering": MetricSpec("Contract made, covering", "made_while_covering", "partner_nils"),
    "nil_broken": MetricSpec("Opponent's Nil broken", "opponent_nils_broken", "opponent_nils"),
    "made_against_nil": MetricSpec(
        "Contract made, facing Nil", "made_against_nil", "contracts_against_nil"
    ),
    "trumped_partner": MetricSpec(
        "Trumped partner's winner", "partner_winners_trumped", "partner_winners"
    ),
    "declined_trick": MetricSpec("Declined a needed trick", "declined_tricks", "winnable_tricks"),
    "discarded_honour": MetricSpec("Threw away ace or king", "discarded_honours", "losing_honours"),
    "nil_after_nil": MetricSpec("Nil after partner's Nil", "nils_after_nil", "bids_after_nil"),
    "losing_last_bid": MetricSpec("Last bid loses if made", "losing_bids", "deciding_bids"),
    "blunders": MetricSpec("Provable blunder made", "blunders", "blunders_offered"),
}


@dataclass(frozen=True, eq=False)
class Behaviour:
    """One agent's metrics. `behaviour[name]` is an `Estimate`, or None if it has no cases."""

    counts: ClusteredCounts
    calibration: np.ndarray
    """Shape (hand_size + 1, hand_size + 1): hands by bid (0 is either Nil) and tricks taken."""

    def __add__(self, other: Behaviour) -> Behaviour:
        return Behaviour(self.counts + other.counts, self.calibration + other.calibration)

    def __getitem__(self, name: str) -> Estimate | None:
        metric, counts = METRICS[name], self.counts
        if not counts[metric.denominator]:
            return None
        estimator = counts.estimate_rate if metric.is_proportion else counts.estimate_mean
        return estimator({metric.numerator: 1}, metric.denominator)

    def to_json(self) -> dict[str, Any]:
        """Return every metric by name, and `calibration`."""
        estimates = {name: self[name] for name in METRICS}
        metrics = {name: estimate and estimate.to_json() for name, estimate in estimates.items()}
        return metrics | {"calibration": self.calibration.tolist()}


class BehaviourCollector:
    """Accumulates each agent's behaviour in a batch of games. `seating` is that of `play_hands`."""

    def __init__(self, seating: np.ndarray, hand_size: int) -> None:
        agent_count = seating.max() + 1
        self._seating = seating
        self._counts = np.zeros((len(seating), agent_count), COUNTS)
        self._calibration = np.zeros((agent_count, hand_size + 1, hand_size + 1), np.int64)

    def add_hands(self, hands: np.ndarray) -> None:
        """Count the events in an array of finished `HAND` records."""
        count_behaviour_events(hands, self._seating, self._counts, self._calibration)

    def build_behaviours(self, cluster_size: int) -> list[Behaviour]:
        """Return a `Behaviour` per agent. Each `cluster_size` adjacent games share their deals."""
        behaviours = []
        for counts, calibration in zip(self._counts.T, self._calibration, strict=True):
            columns = {name: counts[name] for name in counts.dtype.names}
            clustered_counts = ClusteredCounts.from_counts(columns, cluster_size)
            behaviours.append(Behaviour(clustered_counts, calibration))
        return behaviours
