"""`spades export`."""

import atexit
import gc
from pathlib import Path
from typing import Annotated

import typer

from spades_app.commands.signals import exit_on_termination


def export_model(
    model: Annotated[str, typer.Argument(help="champion, a checkpoint or a run directory.")],
    output_directory: Annotated[
        Path, typer.Option("--out", metavar="DIR", help="A new directory, or an earlier export.")
    ],
    preset: Annotated[
        str | None,
        typer.Option(
            "--rules",
            metavar="PRESET",
            help="A game that the model must play. It selects the champion's model.",
        ),
    ] = None,
    games: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=2, max=100_000, help="Calibrate anew, with N games per level."
        ),
    ] = None,
    half: Annotated[bool, typer.Option("--half", help="Store float16 weights, not int8.")] = False,
    float32: Annotated[
        bool, typer.Option("--float32", help="Store the exact weights, not int8.")
    ] = False,
) -> None:
    """Write a trained model as an npm package for a game to load."""
    from spades_agents.neural.model import MODEL_FILE_NAME, require_supported_rules
    from spades_agents.neural.snapshot import read_snapshot
    from spades_agents.spec import AgentKind, parse_agent_name, resolve_checkpoint_path
    from spades_app.export.directory import stage_directory
    from spades_app.progress import ProgressDisplay
    from spades_env.errors import SpadesError
    from spades_env.rules import Rules

    if half and float32:
        raise typer.BadParameter("give --half or --float32, not both")
    rules = None if preset is None else Rules.parse({"preset": preset})
    spec = parse_agent_name(model)
    if spec.kind is AgentKind.EXPORT:
        raise SpadesError(f"{model} is an export already: give the checkpoint that it came from")
    snapshot = read_snapshot(resolve_checkpoint_path(model, rules))

    with exit_on_termination(), stage_directory(output_directory) as temporary_path:
        from spades_agents.neural.checkpoint import load_checkpoint
        from spades_agents.neural.levels import MAX_MATCH_COUNT, get_calibrations

        network, _ = load_checkpoint(snapshot, spec.factory)
        if rules:
            require_supported_rules(model, network.rules, rules, network.config.all_rules)

        # Imported late, so that invalid input is reported without waiting for ONNX to load.
        from spades_app.export.precision import round_weights
        from spades_app.export.writer import write_package

        # The exporter imports Triton, which prints a leak report at exit if the heap is frozen.
        atexit.unregister(gc.freeze)
        with ProgressDisplay("Exporting", MAX_MATCH_COUNT + 1) as display:
            display.start_stage("Calibrating the levels")
            levels = get_calibrations(network, games, display.advance)
            display.start_stage("Converting and checking")
            round_weights(network, "float32" if float32 else "float16" if half else "int8")
            position_count = write_package(network, levels, temporary_path)

    if spec.kind is AgentKind.RUN:
        print(f"{model} is {snapshot.path}")
    for name, level in levels.items():
        low, high = level.win_rate_ci
        print(
            f"{name:6} (strength {level.strength:.2f}) wins {level.win_rate:4.0%} "
            f"({low:.0%} to {high:.0%}) "
            f"of {level.games:,} games against the {level.opponent} bot"
        )
    print(f"Checked against the checkpoint on {position_count:,} positions.")
    megabytes = (output_directory / MODEL_FILE_NAME).stat().st_size / 1e6
    print(f"Wrote {output_directory}; {MODEL_FILE_NAME} is {megabytes:.1f} MB.")
