"""`spades dataset`."""

from pathlib import Path
from typing import Annotated

import typer

from spades_app.commands.options import parse_assignments


def write_dataset(
    records: Annotated[list[Path], typer.Argument(help="Game records, as --record writes them.")],
    out: Annotated[Path, typer.Option(metavar="FILE.npz", help="The NumPy archive to write.")],
    player: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Keep only this player's decisions. May be repeated."),
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUE", help="Keep only the games with this setting. May be repeated."
        ),
    ] = None,
    forced: Annotated[bool, typer.Option(help="Keep decisions with one legal action.")] = True,
    reward: Annotated[str, typer.Option(metavar="KIND", help="margin, points or win.")] = "margin",
) -> None:
    """Replay recorded games into arrays of observations, actions and rewards."""
    from spades_agents.dataset import open_dataset, read_decisions, write_arrays

    settings = parse_assignments(only, "--only")
    with open_dataset(out) as file:
        decisions = read_decisions(
            records, players=player, only=settings, include_forced=forced, reward=reward
        )
        write_arrays(file, decisions.to_arrays())
    summary = f"Wrote {len(decisions):,} decisions from {len(decisions.rules):,} games to {out}"
    typer.echo(summary, err=True)  # `out` may be standard output.
