"""The `spades` command."""

import atexit
import gc
import os
import re
import sys

import typer

from spades_app.commands import (
    bot,
    dataset,
    evaluate,
    exploit,
    export,
    play,
    replay,
    tournament,
    train,
)

app = typer.Typer(
    help="Train, evaluate, export and play against Spades bots.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("train")(train.train_model)
app.command("eval")(evaluate.evaluate_agent)
app.command("tournament")(tournament.run_tournament)
app.command("exploit")(exploit.exploit_agent)
app.command("replay")(replay.replay_games)
app.command("dataset")(dataset.write_dataset)
app.command("export")(export.export_model)
app.command("play")(play.serve_table)
app.command("bot")(bot.serve_agent)


@app.callback()
def limit_threads() -> None:
    # BLAS and OpenMP read this when they are loaded, and their idle threads busy-wait.
    os.environ.setdefault("OMP_NUM_THREADS", "1")


def _is_dependency(module_name: str) -> bool:
    from importlib.metadata import requires  # would slow `--help`

    names = (re.split(r"[^\w-]", line)[0] for line in requires("spades-toolkit") or ())
    return module_name.partition(".")[0].replace("_", "-") in names


def main() -> None:
    """Run the command. Bad input, an `OSError` or a missing library exits with a message."""
    # Numba and torch create many long-lived objects, which the collector would scan
    # repeatedly during their import, and once more at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="spades")
    except ModuleNotFoundError as error:
        if not _is_dependency(error.name or ""):
            raise  # A user's agent or network lacks a module of its own.
        sys.exit(
            f"spades: {error}. Models, reports and the table need all of spades-toolkit's "
            "dependencies: install it without --no-deps"
        )
    except (ValueError, OSError) as error:
        from spades_env.errors import SpadesError  # imports Numba, which would slow `--help`

        if not isinstance(error, SpadesError | OSError):
            raise
        sys.exit(f"spades: {error}")
