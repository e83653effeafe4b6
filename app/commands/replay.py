"""`spades replay`."""

from pathlib import Path
from typing import Annotated

import typer


def replay_games(
    file: Annotated[Path, typer.Argument(help="Games saved with --record.")],
    game: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Show only this game, counted from 1.")
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Validate the games without showing them.")
    ] = False,
) -> None:
    """Replay recorded games through the engine, and show them trick by trick."""
    from spades_agents.arena.transcript import format_transcript
    from spades_agents.evaluation import read_games
    from spades_env.errors import SpadesError

    game_number = 0
    for game_number, recorded_game in enumerate(read_games(file), 1):
        if game in (None, game_number) and not check:
            typer.echo("\n".join([f"Game {game_number}", *format_transcript(recorded_game), ""]))
        if game == game_number:
            break
    if game_number < (game or 1):
        raise SpadesError(f"{file} has no game {game or 1}: it holds {game_number:,}")
    if check:
        typer.echo(f"Games that replay exactly: {game_number:,}")
