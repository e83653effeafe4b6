"""The result of a match."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from spades_agents.arena.behaviour.metrics import Behaviour
from spades_agents.arena.statistics import ClusteredCounts, Estimate
from spades_env.rules import Rules

ROLES = ("agent", "opponent", "partner")


@dataclass(frozen=True)
class MatchResult:
    """The statistics of the agent's side, with 95% intervals. `+` combines batches of a match."""

    names: dict[str, str]
    """The agent name for each of the `ROLES` that was filled."""
    rules: Rules
    seed: int
    counts: ClusteredCounts = field(repr=False)
    behaviour: dict[str, Behaviour] = field(repr=False)
    """By role. Empty unless the match collected behaviour."""
    checkpoints: dict[str, str] = field(default_factory=dict)
    """For each role that a run directory filled, the path of the checkpoint that played."""

    def __add__(self, other: MatchResult) -> MatchResult:
        behaviour = {role: self.behaviour[role] + other.behaviour[role] for role in self.behaviour}
        return replace(self, counts=self.counts + other.counts, behaviour=behaviour)

    @property
    def games(self) -> int:
        return self.counts["games"]

    @property
    def truncated(self) -> int:
        """The number of games stopped by `max_hands`. Each counts as `even_share` of a win."""
        return self.counts["truncated"]

    @property
    def even_share(self) -> float:
        """The win rate of equally strong sides."""
        return 1 / self.rules.sides

    @property
    def win_rate(self) -> float:
        return self.wins.value

    @property
    def win_rate_ci(self) -> tuple[float, float]:
        return self.wins[1:3]

    @property
    def points_per_hand(self) -> float:
        """The side's points minus the mean of the other sides' points, per hand."""
        return self.margin.value

    @property
    def points_per_hand_ci(self) -> tuple[float, float]:
        return self.margin[1:3]

    @property
    def effective_game_count(self) -> float:
        """The number of independent games that would estimate the win rate as precisely."""
        return self.counts.compute_effective_sample_size(self._win_weights, "games")

    @property
    def wins(self) -> Estimate:
        """`win_rate` with its interval."""
        return self.counts.estimate_rate(self._win_weights, "games")

    @property
    def margin(self) -> Estimate:
        """`points_per_hand` with its interval."""
        weights = {"points": 1, "opponent_points": -1 / (self.rules.sides - 1)}
        return self.counts.estimate_mean(weights, "hands")

    @property
    def _win_weights(self) -> dict[str, float]:
        return {"wins": 1, "truncated": self.even_share}

    def to_json(self) -> dict[str, Any]:
        """Return the object that `spades eval --json` prints."""
        return {
            **{role: self.names.get(role) for role in ROLES},
            "checkpoints": self.checkpoints,
            "games": self.games,
            "win_rate": self.win_rate,
            "win_rate_ci": list(self.win_rate_ci),
            "points_per_hand": self.points_per_hand,
            "points_per_hand_ci": self.margin.to_json()["ci"],
            "even_share": self.even_share,
            "truncated": self.truncated,
            "hands": self.counts["hands"],
            "seed": self.seed,
            "rules": self.rules.to_compact_dict(),
            "behaviour": {role: behaviour.to_json() for role, behaviour in self.behaviour.items()},
        }


def collect_checkpoints(results: Iterable[MatchResult]) -> dict[str, str]:
    """Merge the `checkpoints` of `results`, keyed by agent name instead of role."""
    return {
        result.names[role]: path for result in results for role, path in result.checkpoints.items()
    }
