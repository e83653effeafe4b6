"""Progress on standard error: a bar in a terminal, and log lines where it is redirected."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from rich.console import Console
from rich.progress import Progress

from spades_app.streams import print_line

LOG_INTERVAL_SECONDS = 10.0


class ProgressDisplay:
    """A context manager that shows the completed fraction of `total`, labelled `description`.

    If standard error is redirected, it logs a line per stage and per `LOG_INTERVAL_SECONDS`.
    """

    def __init__(self, description: str, total: float) -> None:
        console = Console(stderr=True)
        self._is_redirected = not console.is_terminal
        self._bar = Progress(
            console=console, transient=True, redirect_stdout=False, disable=self._is_redirected
        )
        self._task_id = self._bar.add_task(description, total=total)
        self._last_log_time = time.monotonic()

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()

    def advance(self, amount: float = 1) -> None:
        self._bar.advance(self._task_id, amount)
        if time.monotonic() - self._last_log_time >= LOG_INTERVAL_SECONDS:
            self._log_progress()

    def start_stage(self, description: str) -> None:
        self._bar.update(self._task_id, description=description)
        self._log_progress()

    @contextmanager
    def hide_bar(self) -> Iterator[None]:
        """Hide the bar while the block prints to standard output, which may share its terminal."""
        self._bar.stop()
        yield
        self._bar.start()

    def _log_progress(self) -> None:
        self._last_log_time = time.monotonic()
        if self._is_redirected:
            [task] = self._bar.tasks
            print_line(f"{task.description}: {task.percentage:.0f}%", sys.stderr)
