"""`python -m benchmarks`."""

import platform
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import psutil
import typer

from benchmarks.measure import BenchmarkError
from benchmarks.sections import DEFAULT_SECTIONS, SECTIONS
from benchmarks.suite import Rows, Suite


def print_table(title: str, rows: Rows) -> None:
    header = next(rows)
    print(f"\n### {title}\n")
    print("|", " | ".join(header), "|\n| ---", "| ---: " * (len(header) - 1) + "|")
    for row in rows:
        print("|", " | ".join(row), "|", flush=True)


def main(
    sections: Annotated[
        list[str] | None,
        typer.Argument(help=f"Any of {', '.join(SECTIONS)}. Default: the first six."),
    ] = None,
    seconds: Annotated[float, typer.Option(min=0, help="Duration of one speed measurement.")] = 1.0,
    minutes: Annotated[float, typer.Option(min=0.01, help="Budget per trainer.")] = 0.5,
    model: Annotated[str, typer.Option(help="A checkpoint or run directory.")] = "builtin:champion",
    baseline: Annotated[
        Path | None, typer.Option(help="The `spades` executable of a release to compare with.")
    ] = None,
    opponent: Annotated[
        list[str] | None, typer.Option(help="A further opponent in `strength`. May be repeated.")
    ] = None,
) -> None:
    """Time every interface beside its peers, and print Markdown tables."""
    for name in set(sections or ()) - SECTIONS.keys():
        raise typer.BadParameter(f"there is no section {name!r}; choose from {', '.join(SECTIONS)}")
    print(f"{platform.system()} {platform.machine()}, {psutil.cpu_count()} cores", end=", ")
    print(f"Python {platform.python_version()}")
    has_failed = False
    with TemporaryDirectory() as temporary_directory:
        suite = Suite(seconds, minutes, model, baseline, opponent or [], Path(temporary_directory))
        for name in dict.fromkeys(sections or DEFAULT_SECTIONS):
            try:
                title, measure_rows = SECTIONS[name]
                print_table(title, measure_rows(suite))
            except BenchmarkError as error:  # The remaining sections still run.
                print(f"{name}: {error}", file=sys.stderr)
                has_failed = True
    raise typer.Exit(has_failed)


if __name__ == "__main__":
    typer.run(main)
