"""The content of a report, independent of its output format."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from spades_agents.arena.behaviour.metrics import Behaviour
from spades_agents.arena.result import collect_checkpoints
from spades_agents.arena.transcript import escape_unprintable, format_rules
from spades_agents.evaluation import Estimate, MatchResult, Tournament
from spades_agents.evaluation.runs import read_core_minutes
from spades_agents.spec import AgentSpec
from spades_app.report.formatting import format_checkpoint_note, shorten_names
from spades_env.rules import Rules


class BehaviourColumn(NamedTuple):
    """One agent's behaviour metrics. `group` describes the matches that they cover."""

    group: str
    name: str
    role: str
    behaviour: Behaviour


@dataclass
class ReportData:
    """Agents are keyed by their names in `results`. `labels` maps those to short forms."""

    title: str
    rules: Rules
    results: list[MatchResult]
    labels: dict[str, str]
    cross_table: dict[str, dict[str, Estimate]]
    opponents: list[str]
    """The cross table's columns."""
    columns: list[BehaviourColumn]
    curves: dict[str, dict[str, Estimate]]
    """Strength over training: a win rate or rating, by curve label and checkpoint name."""
    curve_checkpoints: Sequence[AgentSpec]
    ratings: dict[str, Estimate] = field(default_factory=dict)
    anchor: str = ""

    @property
    def even_share(self) -> float:
        return self.results[0].even_share

    @property
    def subtitle(self) -> str:
        return f"{format_rules(self.rules)}; seed {self.results[0].seed}"

    @property
    def checkpoint_notes(self) -> list[str]:
        return [format_checkpoint_note(*item) for item in collect_checkpoints(self.results).items()]

    @property
    def legend(self) -> str:
        """The meaning of the estimates, and the number of truncated games."""
        text = f"Intervals are 95%. An even share of wins is {self.even_share:.0%}."
        if self.ratings:
            text += f" Ratings are Elo points above {self.labels[self.anchor]}."
        if truncated_count := sum(result.truncated for result in self.results):
            game_count = sum(result.games for result in self.results)
            text += f" {truncated_count:,} of {game_count:,} games were cut short,"
            text += " and count as an even share."
        return text

    @property
    def column_groups(self) -> list[list[BehaviourColumn]]:
        return [list(group) for _, group in groupby(self.columns, lambda column: column.group)]

    def read_training_minutes(self) -> dict[str, float]:
        """Read the core-minutes of training of `curve_checkpoints`, by name."""
        return {spec.name: read_core_minutes(spec) for spec in self.curve_checkpoints}


def build_match_report(
    results: list[MatchResult],
    history: Sequence[MatchResult] = (),
    checkpoints: Sequence[AgentSpec] = (),
) -> ReportData:
    """Build the report on one agent.

    Args:
        results: The agent's matches, one per opponent.
        history: The matches of its earlier checkpoints.
        checkpoints: Those checkpoints, followed by the agent.
    """
    names = results[0].names
    labels = shorten_names(
        name for result in (*results, *history) for name in result.names.values()
    )
    cross_table: dict[str, dict[str, Estimate]] = {}
    for result in (*history, *results):
        cross_table.setdefault(result.names["agent"], {})[result.names["opponent"]] = result.wins
    curves = {
        f"against {labels[opponent]}": {name: row[opponent] for name, row in cross_table.items()}
        for opponent in dict.fromkeys(result.names["opponent"] for result in history)
    }
    columns = [
        BehaviourColumn(
            f"against {labels[result.names['opponent']]}", name, role, result.behaviour[role]
        )
        for result in results
        for role in ("agent", "partner", "opponent")
        if role in result.behaviour and (name := result.names[role])
    ]
    title = escape_unprintable(
        " beside ".join(names[role] for role in ("agent", "partner") if role in names)
    )
    opponents = [result.names["opponent"] for result in results]
    return ReportData(
        title,
        results[0].rules,
        results,
        labels,
        cross_table,
        opponents,
        columns,
        curves,
        checkpoints,
    )


def build_tournament_report(
    tournament: Tournament, run_checkpoints: dict[str, list[AgentSpec]]
) -> ReportData:
    """Build the report on `tournament`. `run_checkpoints` lists its entrants by run name."""
    ratings, behaviour = tournament.ratings, tournament.behaviour
    return ReportData(
        f"Tournament of {len(ratings)} agents",
        tournament.rules,
        tournament.results,
        shorten_names(ratings),
        tournament.cross_table,
        list(ratings),
        [
            BehaviourColumn("all matches", name, "agent", behaviour[name])
            for name in ratings
            if behaviour
        ],
        {
            escape_unprintable(run): {spec.name: ratings[spec.name] for spec in specs}
            for run, specs in run_checkpoints.items()
        },
        [spec for specs in run_checkpoints.values() for spec in specs],
        ratings,
        tournament.anchor,
    )
