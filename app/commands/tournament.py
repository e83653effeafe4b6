"""`spades tournament`."""

import json
import sys
from typing import Annotated

import typer

from spades_app.commands import options
from spades_app.commands.signals import exit_on_termination

CHECKPOINTS_HELP = (
    "Enter up to N checkpoints per run directory, evenly spaced. "
    "[default: all of a run that is named alone, or else the newest]"
)


def run_tournament(
    agents: Annotated[list[str], typer.Argument(help=options.AGENT_HELP)],
    games: Annotated[int, typer.Option(min=1, metavar="N", help="Games per pair.")] = 200,
    seed: options.Seed = 0,
    checkpoints: Annotated[
        int | None, typer.Option(min=1, metavar="N", help=CHECKPOINTS_HELP)
    ] = None,
    preset: options.Preset = "standard",
    assignments: options.Assignments = None,
    as_json: options.AsJson = False,
    report_path: options.ReportPath = None,
    record_path: options.RecordPath = None,
    max_hands: options.MaxHands = 200,
    timeout: options.Timeout = 30,
    workers: options.Workers = None,
) -> None:
    """Rate agents, or a run's checkpoints, in a round-robin tournament."""
    from spades_agents.evaluation.runs import is_run_directory, select_run_checkpoints
    from spades_agents.evaluation.tournament import Tournament, create_pairings
    from spades_agents.spec import AgentSpec, parse_agent_name
    from spades_app.report import runner, terminal
    from spades_app.report.data import build_tournament_report
    from spades_app.report.output import open_report
    from spades_app.streams import print_line
    from spades_env.rules import Rules

    rules = Rules.parse({"preset": preset} | options.parse_assignments(assignments))
    options.require_distinct_paths(report_path, record_path)
    specs = map(parse_agent_name, agents)
    run_specs = filter(is_run_directory, specs) if checkpoints or len(agents) == 1 else ()
    run_checkpoints = {spec.name: select_run_checkpoints(spec, checkpoints) for spec in run_specs}
    entrants: list[AgentSpec | str] = []
    for name in agents:
        entrants.extend(run_checkpoints.get(name, [name]))
    settings = {"games": games, "max_hands": max_hands, "timeout": timeout}
    matches = create_pairings(entrants, rules, seed, behaviour=bool(report_path), **settings)
    with exit_on_termination(), open_report(report_path) as report_file:
        tournament = Tournament(runner.run_matches(matches, workers, record_path))
        data = build_tournament_report(tournament, run_checkpoints)
        if as_json:
            print_line(json.dumps(tournament.to_json()), sys.stdout)
        else:
            terminal.print_report(data)
        if report_path:
            from spades_app.report.page import render_page

            report_file.write(render_page(data))
