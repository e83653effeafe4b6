"""`spades eval`."""

import json
import sys
from typing import Annotated

import typer

from spades_app.commands import options
from spades_app.commands.signals import exit_on_termination

DEFAULT_GAME_COUNT = 1000
HARD_GAME_COUNT = 200
DEFAULT_BLUNDER_HAND_COUNT = 100_000
DEFAULT_POSITION_COUNT = 1000
GAMES_HELP = (
    f"Games per opponent. [default: {DEFAULT_GAME_COUNT}, or {HARD_GAME_COUNT} where hard plays]"
)
BLUNDERS_HELP = (
    "Instead of matches, measure every named agent's rate of provable blunders in endgames "
    f"from --games single hands. [default: {DEFAULT_BLUNDER_HAND_COUNT}]"
)
MISTAKES_HELP = (
    "Instead of matches, count every named agent's errors in --games targeted positions for "
    f"each kind of mistake. [default: {DEFAULT_POSITION_COUNT}]"
)
PREDICTIONS_HELP = (
    "Instead of matches, compare every named model's predictions with the results of --games "
    f"games of self-play. [default: {DEFAULT_GAME_COUNT}]"
)


def evaluate_agent(
    agent: Annotated[str, typer.Argument(help=options.AGENT_HELP)],
    opponents: Annotated[
        list[str] | None, typer.Argument(help="Opposing agents. [default: the rule-based bots]")
    ] = None,
    games: Annotated[int | None, typer.Option(min=1, metavar="N", help=GAMES_HELP)] = None,
    seed: options.Seed = 0,
    partner: Annotated[
        str | None, typer.Option(metavar="AGENT", help="The agent's partner.")
    ] = None,
    preset: options.Preset = "standard",
    assignments: options.Assignments = None,
    as_json: options.AsJson = False,
    report_path: options.ReportPath = None,
    record_path: options.RecordPath = None,
    behaviour: Annotated[bool, typer.Option(help="Collect behaviour metrics.")] = True,
    blunders: Annotated[bool, typer.Option("--blunders", help=BLUNDERS_HELP)] = False,
    mistakes: Annotated[bool, typer.Option("--mistakes", help=MISTAKES_HELP)] = False,
    predictions: Annotated[bool, typer.Option("--predictions", help=PREDICTIONS_HELP)] = False,
    max_hands: options.MaxHands = 200,
    timeout: options.Timeout = 30,
    workers: options.Workers = None,
) -> None:
    """Measure an agent's strength and behaviour on duplicate deals."""
    from spades_agents.bots import BOTS
    from spades_agents.evaluation import MatchResult
    from spades_agents.evaluation.match import Match
    from spades_agents.registry import pin_agents
    from spades_agents.spec import BUILTIN_PREFIX, AgentSpec
    from spades_app.report import runner, terminal
    from spades_app.report.data import build_match_report
    from spades_app.report.output import open_report
    from spades_app.streams import print_line
    from spades_env.rules import Rules

    rules = Rules.parse({"preset": preset} | options.parse_assignments(assignments))
    options.require_distinct_paths(report_path, record_path)
    test_flags = {"--blunders": blunders, "--mistakes": mistakes, "--predictions": predictions}
    if tests := [option for option, is_given in test_flags.items() if is_given]:
        if len(tests) > 1:
            raise typer.BadParameter(f"{' and '.join(tests)} are separate tests: give one")
        if partner or report_path or record_path:
            raise typer.BadParameter(f"{tests[0]} takes no --partner, --report or --record")
        with exit_on_termination():
            agents: list[AgentSpec] = pin_agents([agent, *(opponents or ())])
            if blunders:
                hand_count = games or DEFAULT_BLUNDER_HAND_COUNT
                rates = runner.measure_blunder_rates(agents, rules, hand_count, seed, timeout)
                terminal.print_blunder_rates(rates, as_json)
            elif predictions:
                game_count = games or DEFAULT_GAME_COUNT
                accuracies = runner.run_prediction_test(agents, rules, game_count, seed, max_hands)
                terminal.print_prediction_accuracies(accuracies, as_json)
            else:
                position_count = games or DEFAULT_POSITION_COUNT
                rates_by_kind = runner.run_mistake_test(
                    agents, rules, position_count, seed, timeout
                )
                terminal.print_mistake_rates(rates_by_kind, as_json)
        return

    opponents = opponents or [BUILTIN_PREFIX + name for name in BOTS]
    specs: list[AgentSpec] = pin_agents(
        [agent, *opponents, *([] if partner is None else [partner])]
    )
    agent_spec, partner_spec = specs[0], specs[-1] if partner else None
    earlier_checkpoints = runner.pin_earlier_checkpoints(agent_spec) if report_path else []
    matches = []
    for opponent in dict.fromkeys(specs[1 : 1 + len(opponents)]):
        players = agent_spec, opponent, partner_spec
        has_hard = any(player and player.name == "hard" for player in players)
        game_count = games or (HARD_GAME_COUNT if has_hard else DEFAULT_GAME_COUNT)
        matches.append(Match(*players, rules, game_count, seed, max_hands, behaviour, timeout))

    def print_json(result: MatchResult) -> None:
        line = json.dumps(result.to_json())
        if report_path or record_path:
            print_line(line, sys.stdout)
        else:
            print(line, flush=True)  # With no output file, a closed pipe ends the command.

    with exit_on_termination(), open_report(report_path) as report_file:
        results = runner.run_matches(matches, workers, record_path, print_json if as_json else None)
        if not as_json:
            terminal.print_report(build_match_report(results))
        if report_path:
            from spades_app.report.page import render_page

            history = runner.play_history(earlier_checkpoints, matches, workers)
            data = build_match_report(results, history, [*earlier_checkpoints, agent_spec])
            report_file.write(render_page(data))
