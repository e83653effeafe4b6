"""Options that several commands share."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

AGENT_HELP = (
    "A bot's name, champion, a checkpoint, run directory or export, cmd:COMMAND or "
    "py:MODULE:ATTRIBUTE. A model takes @easy, @normal or a strength such as @0.6. "
    "PATH+MODULE:ATTRIBUTE names the factory of your own network."
)

Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override one setting. May be repeated."),
]
Preset = Annotated[str, typer.Option("--rules", metavar="PRESET", help="A rule preset.")]
Seed = Annotated[int, typer.Option(metavar="N", help="Seeds the deals and all random choices.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")]
ReportPath = Annotated[
    Path | None, typer.Option("--report", metavar="FILE", help="Write an HTML report.")
]
RecordPath = Annotated[
    Path | None,
    typer.Option("--record", metavar="FILE", help="Record the games for spades replay."),
]
MaxHands = Annotated[int, typer.Option(metavar="N", help="Truncate a game after N hands.")]
Timeout = Annotated[float, typer.Option(metavar="SECONDS", help="Timeout for a cmd: bot's reply.")]
Workers = Annotated[
    int | None, typer.Option(metavar="N", help="Worker processes. [default: up to one per core]")
]


def parse_assignments(assignments: list[str] | None, option: str = "--set") -> dict[str, Any]:
    """Parse the `KEY=VALUE` pairs of `option`. A value that is not valid TOML is a string.

    Raises:
        typer.BadParameter: If an item of `assignments` has no key or no `=`.
    """
    settings = {}
    for assignment in assignments or ():
        key, separator, text = (part.strip() for part in assignment.partition("="))
        if not key or not separator:
            raise typer.BadParameter(f"expected KEY=VALUE, not {assignment!r}", param_hint=option)
        try:
            settings[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError, RecursionError:
            settings[key] = text
    return settings


def add_overrides(overrides: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    """Return the `overrides` of `--set`, with those `values` of other options that are not None.

    Raises:
        typer.BadParameter: If both give a key, with different values.
    """
    given = {key: value for key, value in values.items() if value is not None}
    for key, value in given.items():
        if overrides.get(key, value) != value:
            raise typer.BadParameter(f"{key} is given twice, as {value} and as {overrides[key]}")
    return overrides | given


def require_distinct_paths(report_path: Path | None, record_path: Path | None) -> None:
    """Raise `typer.BadParameter` if both paths resolve to one file."""
    if report_path and record_path and report_path.resolve() == record_path.resolve():
        raise typer.BadParameter(f"--report and --record name the same file, {report_path}")
