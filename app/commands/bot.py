"""`spades bot`."""

import sys
from typing import Annotated

import typer

from spades_app.commands.options import AGENT_HELP
from spades_app.commands.signals import exit_on_termination


def serve_agent(
    agent: Annotated[str, typer.Argument(help=AGENT_HELP)],
    seed: Annotated[int, typer.Option(help="Combined with the view to seed random choices.")] = 0,
) -> None:
    """Serve an agent over the bot protocol: JSON lines on standard input and output."""
    from spades_agents.protocol.server import serve_requests
    from spades_agents.registry import load_agent

    with exit_on_termination(), load_agent(agent) as loaded_agent:
        serve_requests(loaded_agent, sys.stdin.buffer, sys.stdout.buffer, seed)  # type: ignore[arg-type]
