"""What the benchmark sections share: the command's options, and the format of their cells."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmarks.measure import (
    SPADES_EXECUTABLE,
    CommandResult,
    WorkloadResult,
    measure_workload,
    run_command,
)

Rows = Iterator[tuple[str, ...]]


@dataclass
class Suite:
    """The command's options, and the state that its sections share."""

    seconds: float
    minutes: float
    model: str
    baseline: Path | None
    opponents: Sequence[str]
    temporary_directory: Path

    def __post_init__(self) -> None:
        self._warm_workloads: set[tuple[object, ...]] = set()

    def measure_speed(
        self, workload: str, *arguments: object, duration_factor: int = 1
    ) -> WorkloadResult:
        """Time `workload`. Its first use runs twice, to exclude compilation from start-up."""
        key = (workload, *(value for value in arguments if isinstance(value, str)))
        if key not in self._warm_workloads:
            measure_workload(workload, 0, *arguments)
            self._warm_workloads.add(key)
        return measure_workload(workload, duration_factor * self.seconds, *arguments)

    @cached_property
    def export_result(self) -> CommandResult:
        return run_command(
            SPADES_EXECUTABLE, "export", self.model, "--out", self.temporary_directory / "export"
        )

    @property
    def export_directory(self) -> str:
        _ = self.export_result  # Runs the export, once.
        return str(self.temporary_directory / "export")


def format_number(number: float) -> str:
    """Round to three significant digits."""
    return f"{float(f'{number:.3g}'):,.10g}"


def format_win_rate(win_rate: float, interval: Sequence[float]) -> str:
    return "{:.1%} ({:.1%}–{:.1%})".format(win_rate, *interval)
