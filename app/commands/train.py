"""`spades train`."""

import shlex
import subprocess
import sys
import time
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spades_app.commands.options import Assignments, add_overrides, parse_assignments
from spades_app.streams import print_line

if TYPE_CHECKING:
    from spades_env.rules import Rules


def train_model(
    config: Annotated[str, typer.Argument(help="A TOML file, or a shipped config such as quick.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The run directory.  [default: runs/CONFIG]")
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(help="The total budget of wall time, over all resumes.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Determines the weights and deals.")] = None,
    preset: Annotated[
        str | None, typer.Option("--rules", metavar="PRESET", help="A named game.")
    ] = None,
    assignments: Assignments = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue the run in DIR, with its stored config.")
    ] = False,
    stop_after: Annotated[
        float | None, typer.Option(metavar="MINUTES", min=0, help="Save and pause after this time.")
    ] = None,
) -> None:
    """Train a bidder and a player from a config."""
    start_time = time.monotonic()
    values = {"budget.minutes": minutes, "seed": seed, "rules.preset": preset}
    overrides = add_overrides(parse_assignments(assignments), values)
    out = out or Path("runs", Path(config).stem)

    from spades_agents.spec import format_path_name
    from spades_app.commands.training_progress import ProgressCallback
    from spades_train.run.launch import launch_run

    with ProgressCallback() as progress:
        result = launch_run(
            config,
            out,
            overrides,
            resume=resume,
            stop_after_seconds=inf if stop_after is None else 60 * stop_after,
            start_time=start_time,
            callbacks=[progress],
        )
    if result is None:
        return
    name = _quote_argument(format_path_name(out))
    amount = f"{result.hand_count:,} hands in {result.seconds:.0f} s"
    if result.is_finished:
        name = _quote_argument(format_path_name(out, result.factory))
        options = _format_rule_options(result.rules)
        print_line(
            f"Trained on {amount}. To measure the model: spades eval {name}{options}", sys.stdout
        )
    else:
        # A resume runs only the code that its own command names.
        options = "".join(f" --set {_quote_argument(text)}" for text in assignments or ())
        command = f"spades train {_quote_argument(config)} --out {name}{options} --resume"
        print_line(f"Saved after {amount}. To continue: {command}", sys.stdout)
        raise typer.Exit(128 + result.signal_number if result.signal_number else 0)


def _quote_argument(text: str) -> str:
    """Quote `text` for this system's shell."""
    return subprocess.list2cmdline([text]) if sys.platform == "win32" else shlex.quote(text)


def _format_rule_options(rules: Rules) -> str:
    defaults = type(rules)().to_compact_dict().items()
    settings = [item for item in rules.to_compact_dict().items() if item not in defaults]
    return "".join(f" --set {name}={str(value).lower()}" for name, value in settings)
