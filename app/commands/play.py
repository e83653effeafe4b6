"""`spades play`."""

from pathlib import Path
from typing import Annotated

import typer

from spades_app.commands.options import Assignments, parse_assignments


def serve_table(
    agent: Annotated[str, typer.Argument(help="The other seats' agent.")] = "builtin:champion",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 selects a free port.")] = 8752,
    browser: Annotated[bool, typer.Option(help="Open the table in the browser.")] = True,
    preset: Annotated[
        str | None, typer.Option("--rules", metavar="PRESET", help="A rule preset.")
    ] = None,
    assignments: Assignments = None,
    save_directory: Annotated[
        Path | None,
        typer.Option(
            "--saves",
            metavar="DIR",
            file_okay=False,
            help="Directory for saved games. [default: in the user data directory]",
        ),
    ] = None,
) -> None:
    """Play at a table in the browser. Resumes your latest game under the given rules."""
    import signal
    import socket
    import threading
    import webbrowser

    import uvicorn
    from platformdirs import user_data_path

    from spades_app.table.server import LOOPBACK_ADDRESS, create_app
    from spades_app.table.session import Session
    from spades_env.errors import SpadesError

    settings = ({"preset": preset} if preset else {}) | parse_assignments(assignments)
    try:
        listener = socket.create_server((LOOPBACK_ADDRESS, port))
    except OSError as error:
        raise SpadesError(f"port {port}: {error.strerror}; choose another with --port") from None
    session = Session(agent, save_directory or user_data_path("spades") / "table", settings)
    for message in session.load_errors:
        typer.echo(message, err=True)
    session.save_game()
    # Uvicorn re-raises SIGINT after it shuts down. The default action then exits without joining
    # a thread that is calibrating a level.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    url = f"http://{LOOPBACK_ADDRESS}:{listener.getsockname()[1]}/"
    typer.echo(f"The table is at {url} (Ctrl-C stops it). Saving to {session.save_file.path}")
    if browser:  # In a thread, because a text-mode browser blocks until it exits.
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
    uvicorn.Server(uvicorn.Config(create_app(session), log_level="warning")).run([listener])
