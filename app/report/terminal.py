"""Prints a report as tables in a terminal."""

import json
from math import isfinite
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from spades_agents.arena.behaviour.metrics import METRICS, MetricSpec
from spades_agents.arena.transcript import escape_unprintable
from spades_agents.evaluation import Estimate, PredictionAccuracy
from spades_agents.evaluation.positions import MISTAKE_KINDS
from spades_agents.evaluation.prediction_accuracy import EVENT_LABELS
from spades_agents.spec import AgentSpec
from spades_app.report.data import ReportData
from spades_app.report.formatting import (
    POINTS_FORMAT,
    RATE_FORMAT,
    RATING_FORMAT,
    format_checkpoint_note,
    format_interval,
    format_number,
)
from spades_app.streams import discard_output

_MAX_COLUMNS_WITH_INTERVALS = 3
_UNLIMITED_WIDTH = 10_000


def print_report(data: ReportData) -> None:
    """Print `data`. The win rates or ratings come last, so that they stay on the screen."""
    console = _create_console()
    console.print(data.title, style="bold")
    console.print(data.subtitle, style="dim")
    for note in data.checkpoint_notes:
        console.print(note, style="dim", soft_wrap=True)
    if data.ratings:
        _create_console(_UNLIMITED_WIDTH).print(_build_cross_table(data))
        console.print(_build_ratings_table(data))
    else:
        if data.columns:
            console.print(_build_behaviour_table(data))
        console.print(_build_strength_table(data))
    console.print(data.legend, style="dim")


def print_blunder_rates(rates: dict[AgentSpec, Estimate], as_json: bool) -> None:
    """Print `rates` as a table or, if `as_json`, as one JSON line per agent."""
    console = _create_console()
    table = _create_table("Agent", "Positions", "Provable blunders", "95% interval")
    for agent, rate in rates.items():
        if as_json:
            metrics = {"positions": rate.cases, "blunder_rate": rate.value}
            _print_json_line(agent, metrics | {"blunder_rate_ci": rate[1:3]})
        elif agent.run_checkpoint:
            note = format_checkpoint_note(agent.name, agent.run_checkpoint)
            console.print(note, style="dim", soft_wrap=True)
        rate_text = format_number(rate.value, RATE_FORMAT)
        table.add_row(
            escape_unprintable(agent.name),
            f"{rate.cases:,}",
            rate_text,
            format_interval(rate, RATE_FORMAT),
        )
    if not as_json:
        console.print(table)


def print_mistake_rates(rates: dict[AgentSpec, dict[str, Estimate]], as_json: bool) -> None:
    """Print one table for each agent or, if `as_json`, one JSON line."""
    console = _create_console()
    for agent, rates_by_kind in rates.items():
        table = _create_table("Mistake", "Positions", "Errors", "95% interval")
        mistakes = {}
        for name, rate in rates_by_kind.items():
            error_count = round(rate.value * rate.cases)
            mistakes[name] = {"errors": error_count} | rate.to_json()
            interval_text = format_interval(rate, RATE_FORMAT)
            label = MISTAKE_KINDS[name].label
            table.add_row(label, f"{rate.cases:,}", f"{error_count:,}", interval_text)
        if as_json:
            _print_json_line(agent, {"mistakes": mistakes})
        else:
            _print_agent_table(console, agent, table)


def print_prediction_accuracies(
    accuracies: dict[AgentSpec, PredictionAccuracy], as_json: bool
) -> None:
    """Print one table for each agent or, if `as_json`, one JSON line."""
    console = _create_console()
    for agent, accuracy in accuracies.items():
        if as_json:
            _print_json_line(agent, accuracy.to_json())
            continue
        table = _create_table("Event", "Decile", "Cases", "Predicted", "Observed", "95% interval")
        for event, deciles in accuracy.deciles.items():
            for index, (low, high, predicted, observed) in enumerate(deciles):
                table.add_row(
                    "" if index else EVENT_LABELS[event],
                    f"{100 * low:.0f}–{high:.0%}",
                    f"{observed.cases:,}",
                    format_number(predicted, RATE_FORMAT),
                    format_number(observed.value, RATE_FORMAT),
                    format_interval(observed, RATE_FORMAT),
                )
        _print_agent_table(console, agent, table)
        console.print(
            f"Expected tricks in {accuracy.games:,} games: mean absolute error "
            f"{accuracy.trick_error:.2f}, bias for the seat on turn {accuracy.trick_bias:+.2f}"
        )


def _print_json_line(agent: AgentSpec, fields: dict[str, Any]) -> None:
    print(json.dumps({"agent": agent.name, "checkpoint": agent.run_checkpoint} | fields))


def _print_agent_table(console: Console, agent: AgentSpec, table: Table) -> None:
    console.print(escape_unprintable(agent.name), style="bold")
    if agent.run_checkpoint:
        note = format_checkpoint_note(agent.name, agent.run_checkpoint)
        console.print(note, style="dim", soft_wrap=True)
    console.print(table)


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Rich would exit here, before the report is written."""
        self.quiet = True
        discard_output(self.file)


def _create_console(width: int | None = None) -> Console:
    return _Console(width=width, markup=False, emoji=False, highlight=False)


def _create_table(label: str, *headings: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column(label, overflow="fold")
    for heading in headings:
        table.add_column(heading, justify="right", overflow="fold")
    return table


def _build_strength_table(data: ReportData) -> Table:
    table = _create_table("Opponent", "Games", "Won", "Interval", "Points a hand", "Interval")
    for result in data.results:
        table.add_row(
            data.labels[result.names["opponent"]],
            f"{result.games:,}",
            format_number(result.win_rate, RATE_FORMAT),
            format_interval(result.wins, RATE_FORMAT),
            POINTS_FORMAT.format(result.points_per_hand),
            format_interval(result.margin, POINTS_FORMAT),
        )
    return table


def _build_behaviour_table(data: ReportData) -> Table:
    """One column per player and match, with intervals. If those are too many, one per match."""
    show_intervals = len(data.columns) <= _MAX_COLUMNS_WITH_INTERVALS
    if show_intervals:
        groups = [[column] for column in data.columns]
        table = _create_table("Behaviour", *(data.labels[group[0].name] for group in groups))
    else:
        groups = data.column_groups
        roles = ", ".join(column.role for column in groups[0])
        headings = (group[0].group.replace(" ", "\n", 1) for group in groups)
        table = _create_table(f"Behaviour\n({roles})", *headings)
    for name, metric in METRICS.items():
        cells = (
            [_format_cell(metric, column.behaviour[name], show_intervals) for column in group]
            for group in groups
        )
        table.add_row(metric.label, *map(" ".join, cells))
    return table


def _format_cell(metric: MetricSpec, estimate: Estimate | None, show_intervals: bool) -> str:
    if estimate is None:
        return "–".rjust(5) + " " * 7 * show_intervals
    text = format_number(estimate.value, metric.pattern).replace("100.0%", "100%").rjust(5)
    half_width = max(estimate.high - estimate.value, estimate.value - estimate.low)
    margin = (
        f"±{metric.pattern.format(half_width).removesuffix('%')}" if isfinite(half_width) else ""
    )
    return f"{text} {margin:>6}" if show_intervals else text


def _build_cross_table(data: ReportData) -> Table:
    table = _create_table("Games won (%), row against column", *map(str, _list_ranks(data)))
    for rank, (name, row) in zip(_list_ranks(data), data.cross_table.items(), strict=True):
        win_rates = (
            format_number(row[opponent].value, "{:.0%}").removesuffix("%")
            if opponent in row
            else ""
            for opponent in data.opponents
        )
        table.add_row(f"{rank:>2}. {data.labels[name]}", *win_rates)
    return table


def _build_ratings_table(data: ReportData) -> Table:
    table = _create_table("Agent", "Rating", "Interval")
    for rank, (name, rating) in zip(_list_ranks(data), data.ratings.items(), strict=True):
        interval_text = "" if name == data.anchor else format_interval(rating, RATING_FORMAT)
        table.add_row(
            f"{rank:>2}. {data.labels[name]}", RATING_FORMAT.format(rating.value), interval_text
        )
    return table


def _list_ranks(data: ReportData) -> range:
    return range(1, len(data.ratings) + 1)
